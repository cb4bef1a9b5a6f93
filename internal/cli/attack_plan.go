package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/traffic"
	"github.com/stampede/stampede/storage/cache"
)

const allStrategies = "all"

var defaultStrategies = []cache.Strategy{cache.Simple, cache.Probabilistic, cache.Locked, cache.Hybrid}

// check refuses whatever can be refused before anything starts, and tidies the URLs.
func (c *attackCmd) check(flags *kong.Context) error {
	if err := traffic.Check(c.Workload); err != nil {
		return err
	}
	if err := caches.Check(c.Settings); err != nil {
		return err
	}
	typed := typedFlags(flags)
	switch {
	case slices.Contains(typed, "rate") && c.Workload.Clients > 0:
		return errors.New("--rate and --clients cannot be used together")
	case slices.Contains(typed, "url"):
		return c.checkOutside(typed)
	case len(c.Header) > 0:
		return errors.New("--header needs --url")
	}
	for _, flag := range []string{"instances", "redis", "redis-mode", "postgres", "gutter"} {
		if len(c.Target) > 0 && slices.Contains(typed, flag) {
			return fmt.Errorf("--%s cannot be used with --target, which names instances that already run", flag)
		}
	}
	for i, target := range c.Target {
		u, err := parseURL(target)
		if err != nil {
			return fmt.Errorf("--target: %w", err)
		}
		if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
			return errors.New("--target takes an instance's base URL, with no password or query")
		}
		c.Target[i] = strings.TrimRight(u.String(), "/")
	}
	_, _, err := c.strategies()
	return err
}

// typedFlags names the flags that were given on the command line, and not by a default or
// the environment.
func typedFlags(flags *kong.Context) (names []string) {
	for _, step := range flags.Path {
		if step.Flag != nil && !step.Resolved {
			names = append(names, step.Flag.Name)
		}
	}
	return names
}

func (c *attackCmd) ranking() bool { return slices.Contains(typedNames(c.Strategies), allStrategies) }

// strategies returns the strategies to load. A strategy that cannot use a chosen add-on is
// an error if the user named it. Under "all" it is left out, and leftOut says why.
func (c *attackCmd) strategies() (chosen []cache.Strategy, leftOut []error, err error) {
	var named []cache.Strategy
	for _, name := range typedNames(c.Strategies) {
		if name != allStrategies {
			named = append(named, cache.Strategy(name))
		}
	}
	if len(typedNames(c.Strategies)) == 0 {
		named = defaultStrategies
	}
	for _, strategy := range named {
		if err := c.refusal(strategy); err != nil {
			return nil, nil, err
		}
		if !slices.Contains(chosen, strategy) {
			chosen = append(chosen, strategy)
		}
	}
	if !c.ranking() {
		return chosen, nil, nil
	}
	chosen = nil
	for _, profile := range cache.Profiles() {
		if err := c.refusal(profile.Strategy); err != nil {
			leftOut = append(leftOut, err)
		} else {
			chosen = append(chosen, profile.Strategy)
		}
	}
	return chosen, leftOut, nil
}

func (c *attackCmd) refusal(strategy cache.Strategy) error {
	if reason, refused := c.unsuitable[strategy]; refused {
		return errors.New(reason)
	}
	if c.Addresses.Gutter != "" && len(c.Target) == 0 {
		if err := caches.CheckGutter(strategy); err != nil {
			return err
		}
	}
	if c.Settings.OriginWait > 0 && c.Settings.OriginLimit == 0 && strategy != cache.Coherent && len(c.Target) == 0 {
		return fmt.Errorf("%s cannot use --origin-wait without --origin-limit: it has no limit to wait at", strategy)
	}
	return caches.CheckFor(c.Settings, strategy)
}

func (c *attackCmd) plans(site site) (plans []attack.Plan, err error) {
	if len(c.URL) > 0 {
		return c.outsidePlans(), nil
	}
	strategies, leftOut, err := c.strategies()
	for _, reason := range leftOut {
		fmt.Printf("Left out: %v.\n", reason)
	}
	faults := c.faults(site.started, len(strategies))
	for _, strategy := range strategies {
		target := attack.NewStrategy(attack.Setup{Strategy: strategy, Settings: c.Settings, Instances: site.targets, Faults: faults})
		plans = append(plans, attack.Plan{Name: string(strategy), Target: target, Workload: c.Workload, Traffic: c.Replay.source()})
	}
	return plans, err
}

// command repeats this attack. It is rebuilt, not copied, to keep secrets out.
func (c *attackCmd) command() string {
	words := append([]string{"attack"}, typedNames(c.Strategies)...)
	if len(c.URL) > 0 {
		words = append(words, c.outsideWords()...)
	} else {
		words = append(words, c.Settings.Flags()...)
	}
	for _, target := range c.Target {
		words = append(words, "--target", target)
	}
	if c.Instances != 1 {
		words = append(words, "--instances", strconv.Itoa(c.Instances))
	}
	for _, fault := range c.Fault {
		words = append(words, "--fault", fault.String())
	}
	if c.OneAtATime {
		words = append(words, "--one-at-a-time")
	}
	return attack.Command(append(words, c.Replay.workloadWords(c.Workload)...)...)
}
