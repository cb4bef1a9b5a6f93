package run

import (
	"fmt"
	"strings"
	"time"
)

// Workload describes the traffic of one arm. Like Settings, it is both the
// command line's flags and a saved run's record of them.
type Workload struct {
	// Rate makes an open loop, which sends whether or not answers come back.
	// Clients, if set, makes a closed loop instead.
	Rate     float64       `json:"rate" default:"500" type:"rate" help:"Requests for each strategy, such as 500, 500/s or 50/100ms."`
	Clients  int           `json:"clients,omitempty" min:"0" max:"10000" help:"Instead of a rate, this many clients that each wait for their answer."`
	Duration time.Duration `json:"duration_ns" default:"30s" above:"0" max:"6h" help:"How long to send."`

	Keys          int     `json:"keys" default:"1" help:"How many items to ask for, up to a million."`
	Zipf          float64 `json:"zipf,omitempty" min:"0" max:"10" help:"Skew of their popularity: 0 is uniform, 1 is typical of the web."`
	Writes        float64 `json:"writes,omitempty" min:"0" max:"1" type:"share" help:"Share of requests that write, such as 0.01 or 1%."`
	Large         bool    `json:"large,omitempty" help:"Use the 250 KB items."`
	Absent        float64 `json:"absent,omitempty" min:"0" max:"1" type:"share" help:"Share of reads for ids that do not exist."`
	AbsentKeys    int     `json:"absent_keys,omitempty" min:"0" help:"How many such ids there are. Default: each one is new."`
	OutsideWrites float64 `json:"outside_writes,omitempty" min:"0" max:"1" type:"share" help:"Share of requests that change a row in SQL, past every cache."`
	Seed          uint64  `json:"seed" default:"1" help:"Seed of the workload."`
	DBCapacity    int     `json:"db_capacity,omitempty" name:"db-capacity" min:"0" max:"1000000" placeholder:"N" help:"Loads that the database serves at full speed, over all instances. Beyond that, all slow down. Default: unlimited."`

	// Replay says that the requests came from a log, and the other fields only describe it.
	Replay bool `json:"replay,omitempty" kong:"-"`
	// OwnIDs says that the keys are ids in a URL of the user's own, and not items.
	OwnIDs bool `json:"own_ids,omitempty" kong:"-"`
}

// DefaultWorkload is the first article's load.
func DefaultWorkload() Workload { return defaults[Workload]() }

// CheckRanges names the first value that is out of the range in its tags.
// Package traffic checks those whose range depends on other values.
func (w Workload) CheckRanges() error { return checkRanges(w) }

// Flags returns the command-line words for the values that differ from the defaults.
func (w Workload) Flags() []string {
	if w.Clients > 0 {
		w.Rate = DefaultWorkload().Rate // The two flags exclude each other.
	}
	return changedFlags(w)
}

// String describes the workload in one line. A fixed URL has no keys.
func (w Workload) String() string {
	pace := fmt.Sprintf("%.6g req/s", w.Rate)
	if w.Clients > 0 {
		pace = fmt.Sprintf("%d clients", w.Clients)
	}
	parts := []string{pace + " for " + strings.Replace(w.Duration.String(), "m0s", "m", 1)}
	size := "small"
	if w.Large {
		size = "large"
	}
	switch {
	case w.Replay:
		parts = append(parts, fmt.Sprintf("a log replayed over %d %s items", w.Keys, size))
	case w.OwnIDs && w.Zipf > 0:
		parts = append(parts, fmt.Sprintf("ids 1 to %d, Zipf %v", w.Keys, w.Zipf))
	case w.OwnIDs:
		parts = append(parts, fmt.Sprintf("ids 1 to %d, uniform", w.Keys))
	case w.Keys == 1:
		parts = append(parts, "one "+size+" item")
	case w.Keys > 1 && w.Zipf > 0:
		parts = append(parts, fmt.Sprintf("%d %s items, Zipf %v", w.Keys, size, w.Zipf))
	case w.Keys > 1:
		parts = append(parts, fmt.Sprintf("%d %s items, uniform", w.Keys, size))
	}
	if w.Writes > 0 {
		parts = append(parts, fmt.Sprintf("%.4g%% writes", 100*w.Writes))
	}
	if w.OutsideWrites > 0 {
		parts = append(parts, fmt.Sprintf("%.4g%% outside writes", 100*w.OutsideWrites))
	}
	if w.Absent > 0 {
		parts = append(parts, fmt.Sprintf("%.4g%% absent ids", 100*w.Absent))
	}
	if w.DBCapacity > 0 {
		parts = append(parts, fmt.Sprintf("database capacity %d", w.DBCapacity))
	}
	return strings.Join(parts, ", ")
}
