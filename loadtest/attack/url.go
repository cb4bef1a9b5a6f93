package attack

import (
	"context"
	"net/http"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/loadtest/record"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/traffic"
)

// URL is a Target outside Stampede: an endpoint of the user's own, which gets
// the same GET every time. Nothing is known of it but its answers.
type URL struct {
	unobserved
	Address string
	Header  http.Header
}

// Limits implements Target.
func (URL) Limits() Limits { return Limits{Timeout: 30 * time.Second} }

// Call implements Target.
func (u URL) Call(traffic.Request) vegeta.Target {
	return vegeta.Target{Method: http.MethodGet, URL: u.Address, Header: u.Header}
}

// Describe implements Target.
func (u URL) Describe(arm *run.Arm, _ time.Duration) {
	arm.URL, arm.Workload.Keys = run.RedactURL(u.Address), 0
}

// unobserved is the part of Target that has nothing to do for a service whose inside we cannot see.
type unobserved struct{}

func (unobserved) Open(context.Context, run.Workload) error { return nil }
func (unobserved) Close()                                   {}
func (unobserved) Observe(*vegeta.Result, record.Sample)    {}
func (unobserved) Accompany(context.Context, time.Time)     {}
func (unobserved) Finish(time.Duration)                     {}
