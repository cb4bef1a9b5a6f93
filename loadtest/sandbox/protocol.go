// Package sandbox gives each load test a cache of its own inside a running
// service: its own settings, Redis keys, writes, counters and faults. So a test
// starts cold and disturbs no other client.
package sandbox

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

// The headers and paths through which a runner talks to an instance.
const (
	// Header carries a Spec on every request of a test, so that any instance
	// behind a load balancer can set the sandbox up on first sight.
	Header = "X-Stampede-Run"
	// InfoPath answers GET with an Info.
	InfoPath = "/lab/info"
	// ControlPath answers a POST of a Control with a Report.
	ControlPath = "/lab/run"
	// OutsidePath, followed by an id, takes a PUT that goes past the test's cache.
	OutsidePath = "/lab/outside/"
)

// Info describes an instance.
type Info struct {
	Environment run.Environment `json:"environment"`
	Settings    run.Settings    `json:"settings"`
	// Unsuitable says why each strategy that its Redis cannot support is refused.
	Unsuitable map[cache.Strategy]string `json:"unsuitable,omitempty"`
}

// Spec describes a sandbox.
type Spec struct {
	ID       string         `json:"-"` // from catalog.NewScopeName
	Strategy cache.Strategy `json:"strategy"`
	Settings run.Settings   `json:"settings"`
	// WarmFrom is the first id that Settings.Warm loads.
	WarmFrom int64 `json:"warm_from,omitempty"`
	// Keys is how many items the test asks for, which a Bloom filter must know.
	Keys int `json:"keys,omitempty"`
	// Capacity is how many loads the database serves at full speed; zero is unlimited.
	Capacity int `json:"capacity,omitempty"`
	// Proxied puts a proxy before Redis, which Control.Redis needs.
	Proxied bool `json:"proxied,omitempty"`
	// NoGutter leaves out the service's gutter, if it has one.
	NoGutter bool `json:"no_gutter,omitempty"`
}

// Encode returns the value of Header: the id, a space, then JSON.
func (s Spec) Encode() string {
	details, _ := json.Marshal(s) // Numbers and strings always encode.
	return s.ID + " " + string(details)
}

// validID keeps glob characters and braces out of Redis keys.
var validID = regexp.MustCompile(`^[0-9a-z]{8,40}$`)

func decodeSpec(header string) (spec Spec, err error) {
	id, details, _ := strings.Cut(header, " ")
	if !validID.MatchString(id) || json.Unmarshal([]byte(details), &spec) != nil {
		return spec, errors.New("the " + Header + " header is malformed")
	}
	spec.ID = id
	return spec, caches.CheckFor(spec.Settings, spec.Strategy)
}

// Control changes a sandbox on one instance. The zero Control changes nothing.
type Control struct {
	Redis    *proxy.Link   `json:"redis,omitempty"`
	Origin   *OriginFault  `json:"origin,omitempty"`
	Settings *run.Settings `json:"settings,omitempty"` // a new cache over the same Redis keys
	Expire   string        `json:"expire,omitempty"`   // a key to invalidate
	Empty    bool          `json:"empty,omitempty"`    // delete the sandbox's Redis keys
	End      bool          `json:"end,omitempty"`

	// Seen says how many events the runner already has from each instance. An instance forgets
	// only those, so nothing is lost if a Report never arrives.
	Seen map[string]int `json:"seen,omitempty"`
	// InFlight says how many loads each instance had in flight when it last reported. They
	// all share the database's capacity.
	InFlight map[string]int64 `json:"in_flight,omitempty"`
}

// OriginFault makes the database worse, for one sandbox. The zero value is healthy.
type OriginFault struct {
	Delay   time.Duration `json:"delay_ns,omitempty"`
	Failing bool          `json:"failing,omitempty"`
}

// Report is an instance's answer to a Control: what has happened at its origin.
type Report struct {
	Instance string `json:"instance"`
	// Fleet is the same for all instances that share a Redis and a database. It is empty if
	// Redis failed when the sandbox was set up.
	Fleet string `json:"fleet,omitempty"`
	// Failures are those of the backends that the run did not ask for.
	Failures []string `json:"failures,omitempty"`
	// Now and the events count from when the sandbox was set up.
	Now time.Duration `json:"now_ns"`
	// Events are the times at which loads began, and with a minus sign the times at which they
	// ended. An instance numbers its events from 0, and First is the number of Events[0].
	Events []time.Duration `json:"events_ns"`
	First  int             `json:"first"`
	// Memory is what the sandbox's cache holds in this instance.
	Memory run.Memory `json:"memory,omitzero"`
}
