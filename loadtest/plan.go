package loadtest

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/sandbox"
)

// Plan is what to do for one arm: load a strategy on Targets, or else URL.
type Plan struct {
	Name     string // defaults to the strategy's
	Workload Workload

	Strategy cache.Strategy
	Settings storage.Settings
	Targets  []string // base URLs of instances, or of load balancers before them
	Faults   []Fault
	// Proxied allows Redis faults that are not in Faults. The proxy adds latency.
	Proxied bool
	// NoGutter leaves out the instances' gutter, if they have one.
	NoGutter bool

	URL    string
	Header http.Header

	// Export, if set, receives every result in Vegeta's own format.
	Export io.Writer
}

// Fault is something that goes wrong during an arm. It touches only that arm's
// sandbox, or a process that the caller started.
type Fault struct {
	Label string
	At    time.Duration
	// For is how long it lasts; zero is an instant, or until the end of the arm.
	For time.Duration
	// Only, if set, limits it to these indexes of Plan.Targets.
	Only []int

	Begin, End sandbox.Control
	// Kill, if set, ends the instances in Only, which then get no more requests.
	Kill func() error
}

// Attack runs the plans side by side, and returns an arm for each. If ctx ends
// early, they hold what was measured.
func Attack(ctx context.Context, plans ...Plan) ([]Arm, error) {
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
	arms := make([]Arm, len(plans))
	var running sync.WaitGroup
	for i, runner := range runners {
		running.Go(func() { arms[i] = runner.Run(ctx) })
	}
	running.Wait()
	return arms, nil
}
