// Package attack sends load with Vegeta. One Runner serves every arm: it takes
// requests from a traffic source, sends them to a Target, and returns a run.Arm.
package attack

import (
	"context"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/traffic"
)

// Plan is what to do for one arm.
type Plan struct {
	Name     string // defaults to the name of the target's strategy
	Target   Target
	Workload run.Workload
	// Traffic, if set, replaces the requests that would be drawn from Workload.
	Traffic traffic.Source
	// Export, if set, receives every result in Vegeta's own format.
	Export io.Writer
}

// SideBySide runs the plans side by side, and returns an arm for each. If ctx ends
// early, they hold what was measured.
func SideBySide(ctx context.Context, plans ...Plan) ([]run.Arm, error) {
	runners := make([]*Runner, len(plans))
	var preparing errgroup.Group
	for i, plan := range plans {
		preparing.Go(func() (err error) {
			runners[i], err = Prepare(ctx, plan)
			return err
		})
	}
	if err := preparing.Wait(); err != nil {
		for _, runner := range runners {
			if runner != nil {
				runner.Release()
			}
		}
		return nil, err
	}
	arms := make([]run.Arm, len(plans))
	var running sync.WaitGroup
	for i, runner := range runners {
		running.Go(func() { arms[i] = runner.Run(ctx) })
	}
	running.Wait()
	return arms, nil
}
