package attack

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/loadtest/record"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/traffic"
	"github.com/stampede/stampede/storage/catalog"
)

// URL is a Target outside Stampede: an endpoint of the user's own, which gets
// GETs. Nothing is known of it but its answers.
type URL struct {
	unobserved
	// Address may hold run.IDField, which each request replaces with an id from 1 up.
	Address string
	Header  http.Header

	firstRedirect atomic.Pointer[string]
}

// Limits implements Target.
func (*URL) Limits() Limits { return Limits{Timeout: 30 * time.Second} }

// Call implements Target.
func (u *URL) Call(request traffic.Request) vegeta.Target {
	id := strconv.Itoa(1 + catalog.SmallPlace(request.ID))
	return vegeta.Target{Method: http.MethodGet, URL: strings.ReplaceAll(u.Address, run.IDField, id), Header: u.Header}
}

// Observe remembers where the first redirect led.
func (u *URL) Observe(result *vegeta.Result, _ record.Sample) {
	if location := result.Headers.Get("Location"); location != "" && result.Code/100 == 3 {
		u.firstRedirect.CompareAndSwap(nil, &location)
	}
}

// Describe implements Target.
func (u *URL) Describe(arm *run.Arm, _ time.Duration) {
	arm.URL, arm.Workload = run.RedactURL(u.Address), u.Workload(arm.Workload)
	if location := u.firstRedirect.Load(); location != nil {
		arm.RedirectsTo = run.RedactURL(*location)
	}
}

// Workload is what the endpoint sees of w. Without an id in its address, it sees no keys.
func (u *URL) Workload(w run.Workload) run.Workload {
	if w.OwnIDs = strings.Contains(u.Address, run.IDField); !w.OwnIDs {
		w.Keys, w.Zipf = 0, 0
	}
	return w
}

// unobserved is the part of Target that has nothing to do for a service whose inside we cannot see.
type unobserved struct{}

func (unobserved) Open(context.Context, run.Workload) error { return nil }
func (unobserved) Close()                                   {}
func (unobserved) Accompany(context.Context, time.Time)     {}
func (unobserved) Finish(time.Duration)                     {}
