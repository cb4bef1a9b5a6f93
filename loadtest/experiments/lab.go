package experiments

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stampede/stampede/loadtest"
	"github.com/stampede/stampede/loadtest/fleet"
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
}

// Run measures one experiment. If ctx ends, the Run holds what was measured.
func (l Lab) Run(ctx context.Context, e Experiment) (*loadtest.Run, error) {
	words := []string{"reproduce", e.Name}
	if l.Quick {
		words = append(words, "--quick")
	}
	run := loadtest.NewRun(loadtest.Command(words...), l.Backends.Environment)
	run.Experiment, run.Quick = e.Name, l.Quick
	run.Values, run.Series = map[string]float64{}, map[string][]float64{}

	t := &trial{Lab: l, run: run}
	defer func() {
		for _, cleanUp := range slices.Backward(t.cleanUps) {
			cleanUp()
		}
	}()
	err := e.measure(ctx, t)
	if run.Interrupted = ctx.Err() != nil; err != nil && !run.Interrupted {
		return nil, fmt.Errorf("experiment %s: %w", e.Name, err)
	}
	return run, nil
}

// trial is one experiment being measured. What it starts ends with it.
type trial struct {
	Lab
	run      *loadtest.Run
	cleanUps []func()
}

func (t *trial) atEnd(cleanUp func()) { t.cleanUps = append(t.cleanUps, cleanUp) }

// seconds is a length for the full run or the quick one.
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
	started, err := fleet.Start(ctx, t.Binary, addresses, instances)
	if err != nil {
		return nil, err
	}
	t.atEnd(started.Stop)
	// New processes would otherwise open their database connections in the first
	// burst, and stall a small machine just when it is being measured.
	_, err = loadtest.Attack(ctx, plan("connect", cache.Direct, 400*time.Millisecond, func(p *loadtest.Plan) {
		p.Settings.LoadTime, p.Workload.Clients, p.Targets = 0, 64*instances, started.URLs()
	}))
	return started, err
}

// attack runs plans side by side on a new fleet, and records their arms.
func (t *trial) attack(ctx context.Context, instances int, plans ...loadtest.Plan) error {
	started, err := t.fleet(ctx, instances, "")
	if err != nil {
		return err
	}
	return t.attackFleet(ctx, started, plans...)
}

func (t *trial) attackFleet(ctx context.Context, instances fleet.Fleet, plans ...loadtest.Plan) error {
	for i := range plans {
		plans[i].Targets = instances.URLs()
	}
	arms, err := loadtest.Attack(ctx, plans...)
	t.run.Arms = append(t.run.Arms, arms...)
	return err
}

// plan is the first article's load for the given time, with any changes.
func plan(name string, strategy cache.Strategy, duration time.Duration, changes ...func(*loadtest.Plan)) loadtest.Plan {
	p := loadtest.Plan{Name: name, Strategy: strategy, Settings: storage.DefaultSettings(), Workload: loadtest.DefaultWorkload()}
	p.Workload.Duration = duration
	for _, change := range changes {
		change(&p)
	}
	return p
}

func withFaults(faults ...loadtest.Fault) func(*loadtest.Plan) {
	return func(p *loadtest.Plan) { p.Faults = append(p.Faults, faults...) }
}
