package attack

import (
	"context"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/loadtest/record"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/traffic"
)

// Target is what an arm loads: a Strategy or a URL. The runner calls the
// target, and the target never calls the runner.
type Target interface {
	// Open gets ready for the workload. If it succeeds, Close follows.
	Open(ctx context.Context, workload run.Workload) error
	Close()
	// Limits says how patient the runner must be.
	Limits() Limits

	// Call returns the HTTP request that carries out a request of the traffic.
	Call(request traffic.Request) vegeta.Target
	// Observe sees each answer, so that the target can measure what only it understands.
	Observe(result *vegeta.Result, sample record.Sample)
	// Accompany does the target's own work from the start of the load until ctx ends.
	Accompany(ctx context.Context, began time.Time)
	// Finish is called after the last answer, with how long the load lasted.
	Finish(elapsed time.Duration)
	// Describe adds the target's identity and measurements so far to the arm.
	Describe(arm *run.Arm, elapsed time.Duration)
}

// Limits are what the runner needs to know of a Target.
type Limits struct {
	// Timeout is how long a request may wait for its answer to begin.
	Timeout time.Duration
	// LoadTime is how long a miss should take, or zero if that is unknown.
	LoadTime time.Duration
	// BodyBytes is how much of each body Observe gets. The rest is read and dropped.
	BodyBytes int64
}
