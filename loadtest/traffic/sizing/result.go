// Package sizing works out from a log of real traffic which TTL and how much
// memory a cache needs. It sends no load: each figure is one pass over the log
// with a model of a cache.
package sizing

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"
)

// Format is the version of size.json.
const Format = 1

// File is the name of a saved Result inside its folder.
const File = "size.json"

// Result is the content of size.json. It holds no client address or query value.
type Result struct {
	Format  int      `json:"format"`
	Command string   `json:"command"`
	Formats []string `json:"read_as"`

	Reads        int64 `json:"reads"`
	Writes       int64 `json:"writes"`
	Keys         int   `json:"keys"`
	SkippedLines int64 `json:"skipped_lines"`
	Unmatched    int64 `json:"unmatched"` // requests that --match left out

	HotKeys []HotKey `json:"hot_keys"`
	Skew    Skew     `json:"skew"`
	Timing  *Timing  `json:"timing"` // nil if the log has no times

	// BestHitRatio has no TTL and unlimited memory, so only a key's first read,
	// and the first after a write, miss.
	BestHitRatio float64     `json:"best_hit_ratio"`
	ByTTL        []TTLPoint  `json:"by_ttl"` // empty if the log has no times
	ByEntries    []SizePoint `json:"by_entries"`
	LoadTime     Seconds     `json:"load_time_s"`
	Capacity     int         `json:"db_capacity,omitempty"`
	Value        ValueSize   `json:"value"`
	Advice       *Advice     `json:"recommendation"`              // nil if the log cannot support one
	WhyNoAdvice  string      `json:"no_recommendation,omitempty"` // and then this says why
}

// Seconds is a duration that is saved as a number of seconds.
type Seconds float64

// Duration is exact to the microsecond.
func (s Seconds) Duration() time.Duration {
	return time.Duration(float64(s) * float64(time.Second)).Round(time.Microsecond)
}

func seconds(d time.Duration) Seconds { return Seconds(d.Seconds()) }

// HotKey is one of the most read keys.
type HotKey struct {
	Key   string `json:"key"`
	Reads int64  `json:"reads"`
	Line  int64  `json:"first_line"` // tells apart keys that differ only in a hidden value
}

// Skew says how unevenly the reads fall on the keys.
type Skew struct {
	Zipf       float64 `json:"zipf"`              // the exponent that fits best; 0 is uniform
	TopPercent float64 `json:"top_percent_share"` // of reads, for the hottest 1% of keys
	ReadOnce   float64 `json:"read_once_share"`   // of the keys that were read
}

// Timing is what only a log with times can tell.
type Timing struct {
	Start    time.Time `json:"start,omitzero"` // zero if a rate stands in for the times
	Span     Seconds   `json:"span_s"`
	Rate     float64   `json:"rate"`      // requests a second
	PeakRate int64     `json:"peak_rate"` // requests in the busiest second
	Busiest  Window    `json:"busiest_window"`
	Stampede Stampede  `json:"widest_stampede"`
}

// Window is a stretch of the log.
type Window struct {
	After    Seconds `json:"after_s"` // since the log's start
	Length   Seconds `json:"length_s"`
	Requests int64   `json:"requests"`
}

// Stampede is the most reads of one key within one load time. Each would load
// the key, had it just expired in a cache that does not share loads.
type Stampede struct {
	Reads int64   `json:"reads"`
	Key   string  `json:"key"`
	After Seconds `json:"after_s"`
}

// TTLPoint is a cache with one TTL, unlimited memory and instant loads.
type TTLPoint struct {
	TTL      Seconds `json:"ttl_s"`
	HitRatio float64 `json:"hit_ratio"`
	Loads    int64   `json:"loads"`
	LoadRate float64 `json:"loads_per_s"`
	// PeakLoads is the most loads that start within one load time, and so are in
	// flight at once. It leaves out the cold start; see warmUpShare.
	PeakLoads int64 `json:"peak_loads"`
}

// SizePoint is a cache of one size, with no TTL.
type SizePoint struct {
	Entries     int     `json:"entries"`
	Bytes       int64   `json:"bytes"`
	LRUHitRatio float64 `json:"lru_hit_ratio"`
	HitRatio    float64 `json:"hit_ratio"` // of the cache package's local memory
	// Sampled says that HitRatio is estimated from a part of the log.
	Sampled bool `json:"sampled,omitempty"`
}

// ValueSize turns entries into bytes.
type ValueSize struct {
	Bytes int64  `json:"bytes"` // encoded
	Basis string `json:"basis"` // where Bytes comes from
	// EntryBytes is what one entry counts for against Config.MaxMemory.
	EntryBytes int64 `json:"entry_bytes"`
}

// Save writes size.json.
func (r *Result) Save(dir string) error {
	data, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, File), append(data, '\n'), 0o644)
}
