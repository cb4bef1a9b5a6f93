package loadtest

import "time"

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
