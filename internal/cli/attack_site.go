package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/stampede/stampede/loadtest/fleet"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/sandbox"
	"github.com/stampede/stampede/storage/cache"
)

// site is where an attack's load goes.
type site struct {
	targets     []string
	started     fleet.Fleet // nil if the targets already ran
	environment run.Environment
	close       func() error
}

func nothingToClose() error { return nil }

func (c *attackCmd) openSite(ctx context.Context, flags *kong.Context) (site, error) {
	switch {
	case len(c.URL) > 0:
		unknown := run.Environment{Redis: run.Unknown, Database: run.Unknown}
		return site{environment: unknown, close: nothingToClose}, c.reachOutside(ctx)
	case len(c.Target) > 0:
		return c.runningSite(ctx, flags)
	}
	binary, err := os.Executable()
	if err != nil {
		return site{}, err
	}
	backends, err := c.Addresses.open(ctx)
	if err != nil {
		return site{}, err
	}
	instances, err := fleet.Start(ctx, binary, backends.Addresses, c.Instances, "--load-time", c.Settings.LoadTime.String())
	if err != nil {
		_ = backends.Close() // The first error is the one to report.
		return site{}, err
	}
	return site{instances.URLs(), instances, run.Environment(backends.Environment), func() error {
		instances.Stop()
		return backends.Close()
	}}, nil
}

// runningSite describes the instances given with --target. Settings that the user left out
// are taken from the first of them.
func (c *attackCmd) runningSite(ctx context.Context, flags *kong.Context) (site, error) {
	running := site{targets: c.Target, close: nothingToClose}
	for _, target := range slices.Backward(c.Target) {
		info, err := sandbox.Describe(ctx, target)
		if err != nil {
			return running, fmt.Errorf("--target %s: %w", target, err)
		}
		running.environment = info.Environment
		keepingGiven(flags, func() { c.Settings = info.Settings })
	}
	return running, nil
}

// learnUnsuitable asks the instances which strategies they refuse.
func (c *attackCmd) learnUnsuitable(ctx context.Context, at site) error {
	c.unsuitable = map[cache.Strategy]string{}
	for _, target := range at.targets {
		info, err := sandbox.Describe(ctx, target)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		maps.Copy(c.unsuitable, info.Unsuitable)
	}
	return nil
}

// leftOutAsUnsuitable fails an attack on all the strategies if it could run only some.
func (c *attackCmd) leftOutAsUnsuitable() error {
	refused := slices.Sorted(maps.Keys(c.unsuitable))
	if !c.ranking() || len(refused) == 0 {
		return nil
	}
	return fmt.Errorf("only the other strategies ran, because Redis cannot support %v; %s", refused, c.unsuitable[refused[0]])
}

// keepingGiven runs change, then restores the flags that the user typed or exported.
func keepingGiven(flags *kong.Context, change func()) {
	typed := typedFlags(flags)
	for _, flag := range flags.Flags() {
		if slices.Contains(typed, flag.Name) || slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }) {
			defer flag.Target.Set(reflect.ValueOf(flag.Target.Interface()))
		}
	}
	change()
}
