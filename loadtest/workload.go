package loadtest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stampede/stampede/storage/catalog"
)

// Workload describes the traffic of one arm.
type Workload struct {
	// Rate is requests per second, sent whether or not answers come back.
	// Clients, if set, replaces it with a closed loop of that many clients.
	Rate     float64       `json:"rate"`
	Clients  int           `json:"clients,omitempty"`
	Duration time.Duration `json:"duration_ns"`

	Keys   int     `json:"keys"`
	Zipf   float64 `json:"zipf,omitempty"`   // skew; 0 is uniform
	Writes float64 `json:"writes,omitempty"` // share of requests
	Large  bool    `json:"large,omitempty"`

	// Absent is the share of reads that ask for an id that does not exist,
	// out of AbsentKeys such ids; with 0 AbsentKeys each one is new.
	Absent     float64 `json:"absent,omitempty"`
	AbsentKeys int     `json:"absent_keys,omitempty"`

	Seed uint64 `json:"seed"`
}

// Limits on a Workload.
const (
	MaxRate     = 1_000_000
	MaxClients  = 10_000
	MaxDuration = 6 * time.Hour
	MaxZipf     = 10
)

// DefaultWorkload is the first article's load.
func DefaultWorkload() Workload {
	return Workload{Rate: 500, Duration: 30 * time.Second, Keys: 1, Seed: 1}
}

// Check names the first value that is out of range.
func (w Workload) Check() error {
	items, kind := catalog.SmallItems, "small"
	if w.Large {
		items, kind = catalog.LargeItems, "large"
	}
	switch {
	case w.Clients < 0 || w.Clients > MaxClients:
		return fmt.Errorf("--clients must be between 0 and %d, not %d", MaxClients, w.Clients)
	case w.Clients == 0 && !(w.Rate > 0 && w.Rate <= MaxRate):
		return fmt.Errorf("--rate must be above 0 and at most %d a second, not %v", MaxRate, w.Rate)
	case w.Duration <= 0 || w.Duration > MaxDuration:
		return fmt.Errorf("--duration must be above 0 and at most %v, not %v", MaxDuration, w.Duration)
	case w.Keys < 1 || w.Keys > items:
		return fmt.Errorf("--keys must be between 1 and %d, the number of %s items, not %d", items, kind, w.Keys)
	case !(w.Zipf >= 0 && w.Zipf <= MaxZipf):
		return fmt.Errorf("--zipf must be between 0 and %d, not %v", MaxZipf, w.Zipf)
	case !(w.Writes >= 0 && w.Writes <= 1):
		return fmt.Errorf("--writes must be a share such as 0.01 or 1%%, not %v", w.Writes)
	case !(w.Absent >= 0 && w.Absent <= 1):
		return fmt.Errorf("--absent must be a share such as 0.1 or 10%%, not %v", w.Absent)
	case w.AbsentKeys < 0:
		return errors.New("--absent-keys must not be negative")
	}
	return nil
}

// FirstID is the id of the hottest item.
func (w Workload) FirstID() int64 {
	if w.Large {
		return catalog.FirstLargeID
	}
	return 1
}

// Flags spells what differs from the default as command-line words.
func (w Workload) Flags() (words []string) {
	d := DefaultWorkload()
	add := func(differs bool, flag, value string) {
		if differs {
			words = append(words, flag, value)
		}
	}
	add(w.Clients == 0 && w.Rate != d.Rate, "--rate", plainNumber(w.Rate))
	add(w.Clients != 0, "--clients", strconv.Itoa(w.Clients))
	add(w.Duration != d.Duration, "--duration", w.Duration.String())
	add(w.Keys != d.Keys, "--keys", strconv.Itoa(w.Keys))
	add(w.Zipf != 0, "--zipf", plainNumber(w.Zipf))
	add(w.Writes != 0, "--writes", plainNumber(w.Writes))
	add(w.Absent != 0, "--absent", plainNumber(w.Absent))
	add(w.AbsentKeys != 0, "--absent-keys", strconv.Itoa(w.AbsentKeys))
	add(w.Seed != d.Seed, "--seed", strconv.FormatUint(w.Seed, 10))
	if w.Large {
		words = append(words, "--large")
	}
	return words
}

// String describes the workload in one line. An outside endpoint has no keys.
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
	if w.Absent > 0 {
		parts = append(parts, fmt.Sprintf("%.4g%% absent ids", 100*w.Absent))
	}
	return strings.Join(parts, ", ")
}

func plainNumber(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
