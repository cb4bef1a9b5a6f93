package experiments

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/fleet"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
)

// Lab is where experiments run.
type Lab struct {
	Backends *storage.Backends
	// Binary is the stampede program, for starting instances.
	Binary string
	// Quick shortens the experiments. Their bands stay as they are.
	Quick bool

	// wrongStrategy, if set, replaces that of every rig. Tests use it to see the claims fail.
	wrongStrategy cache.Strategy
}

// Run measures one experiment. If ctx ends or there is an error, the Run holds what
// was measured until then.
func (l Lab) Run(ctx context.Context, e Experiment) (*run.Run, error) {
	words := []string{"reproduce", e.Name}
	if l.Quick {
		words = append(words, "--quick")
	}
	measured := run.New(attack.Command(words...), run.Environment(l.Backends.Environment))
	measured.Experiment, measured.Quick = e.Name, l.Quick
	measured.Values, measured.Series = map[string]float64{}, map[string][]float64{}

	t := &trial{Lab: l, run: measured}
	defer func() {
		for _, cleanUp := range slices.Backward(t.cleanUps) {
			cleanUp()
		}
	}()
	err := e.measure(ctx, t)
	measured.Failures = append(measured.Failures, t.watch.Failures()...)
	if measured.Interrupted = ctx.Err() != nil; err != nil && !measured.Interrupted {
		measured.Failures = append(measured.Failures, "the experiment failed: "+run.Reason(err.Error()))
		return measured, fmt.Errorf("experiment %s: %w", e.Name, err)
	}
	return measured, nil
}

// trial is one experiment being measured. What it starts ends with it.
type trial struct {
	Lab
	run      *run.Run
	watch    caches.Watch // over the rigs
	cleanUps []func()
	// redisTimeout, if set, is the instances' timeout for a real Redis whose URL has none.
	redisTimeout time.Duration
}

func (t *trial) atEnd(cleanUp func()) { t.cleanUps = append(t.cleanUps, cleanUp) }

// seconds picks the length for a full run or for a quick one.
func (t *trial) seconds(full, quick float64) time.Duration {
	if t.Quick {
		full = quick
	}
	return time.Duration(full * float64(time.Second))
}

// fleet starts server processes, with a gutter if one is given.
func (t *trial) fleet(ctx context.Context, instances int, gutter string) (fleet.Fleet, error) {
	addresses := t.Backends.Addresses
	addresses.Gutter = gutter
	if server, options, _ := strings.Cut(addresses.Redis, "?"); server != "" && t.redisTimeout > 0 && !strings.Contains(options, "read_timeout") {
		addresses.Redis = server + "?read_timeout=" + t.redisTimeout.String() + "&" + options
	}
	started, err := fleet.Start(ctx, t.Binary, addresses, instances)
	if err != nil {
		return nil, err
	}
	t.atEnd(started.Stop)
	// New processes would otherwise open their database connections in the first
	// burst, and stall a small machine just when it is being measured.
	_, err = attack.SideBySide(ctx, plan("connect", cache.Direct, 400*time.Millisecond, func(p *armPlan) {
		p.Settings.LoadTime, p.Workload.Clients = 0, 64*instances
	}).on(started))
	return started, err
}

// attack runs plans side by side on a new fleet, and records their arms.
func (t *trial) attack(ctx context.Context, instances int, plans ...armPlan) error {
	started, err := t.fleet(ctx, instances, "")
	if err != nil {
		return err
	}
	return t.attackFleet(ctx, started, plans...)
}

func (t *trial) attackFleet(ctx context.Context, instances fleet.Fleet, plans ...armPlan) error {
	var placed []attack.Plan
	for _, p := range plans {
		placed = append(placed, p.on(instances))
	}
	arms, err := attack.SideBySide(ctx, placed...)
	t.run.Arms = append(t.run.Arms, arms...)
	return err
}

// armPlan is one arm of an experiment, before the instances that it will load exist.
type armPlan struct {
	attack.Setup
	Name     string
	Workload run.Workload
}

func (p armPlan) on(instances fleet.Fleet) attack.Plan {
	p.Instances = instances.URLs()
	return attack.Plan{Name: p.Name, Target: attack.NewStrategy(p.Setup), Workload: p.Workload}
}

// plan is the first article's load for the given time, with any changes.
func plan(name string, strategy cache.Strategy, duration time.Duration, changes ...func(*armPlan)) armPlan {
	p := armPlan{Name: name, Setup: attack.Setup{Strategy: strategy, Settings: run.DefaultSettings()}, Workload: run.DefaultWorkload()}
	p.Workload.Duration = duration
	for _, change := range changes {
		change(&p)
	}
	return p
}

func withFaults(faults ...attack.Fault) func(*armPlan) {
	return func(p *armPlan) { p.Faults = append(p.Faults, faults...) }
}
