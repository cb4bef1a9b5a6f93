// Package run defines the saved record of a measurement, and reads and writes
// it. Every table, figure and verdict is a pure function of a Run. The package
// imports only the standard library.
package run

import (
	"cmp"
	"slices"
	"time"
)

// BucketWidth is the resolution of every time series.
const BucketWidth = 100 * time.Millisecond

// MaxDuration is the length of the longest arm.
const MaxDuration = 6 * time.Hour

// Environment says which backends a run was measured on. Each is the server's
// version, Embedded or Unknown.
type Environment struct {
	Redis    string `json:"redis"`
	Database string `json:"database"`
}

// An Embedded backend ran inside Stampede. An Unknown one belongs to a service of the user's own.
const (
	Embedded = "embedded"
	Unknown  = "unknown"
)

// Real reports whether neither backend is embedded.
func (e Environment) Real() bool { return e.Redis != Embedded && e.Database != Embedded }

func (e Environment) String() string { return "Redis: " + e.Redis + ", database: " + e.Database }

// Run is one saved measurement: the content of run.json.
type Run struct {
	Format      int         `json:"format"`
	Command     string      `json:"command"` // repeats the run; holds no secret
	Started     time.Time   `json:"started"`
	Interrupted bool        `json:"interrupted,omitempty"`
	Environment Environment `json:"environment"`
	Machine     string      `json:"machine"`
	Arms        []Arm       `json:"arms"`

	// The rest is set by experiments only.
	Experiment string               `json:"experiment,omitempty"`
	Failures   []string             `json:"failures,omitempty"` // as an arm's, but outside the arms
	Quick      bool                 `json:"quick,omitempty"`
	Values     map[string]float64   `json:"values,omitempty"`
	Series     map[string][]float64 `json:"series,omitempty"`
	Timelines  []Timeline           `json:"timelines,omitempty"`
}

// Arm is one strategy, or one outside endpoint, under one workload.
type Arm struct {
	Name      string    `json:"name"`
	Strategy  string    `json:"strategy"`           // empty for an outside endpoint
	URL       string    `json:"url,omitempty"`      // of an outside endpoint, without secrets
	Settings  *Settings `json:"settings,omitempty"` // nil for an outside endpoint
	Workload  Workload  `json:"workload"`
	Instances int       `json:"instances,omitempty"`
	WarmupMS  int64     `json:"warmup_ms"` // steady figures start here
	Totals    Totals    `json:"totals"`
	Buckets   []Bucket  `json:"buckets"`
	Marks     []Mark    `json:"marks,omitempty"`
	Notes     []string  `json:"notes,omitempty"` // what a reader must know to trust the figures
	// Failures say what went wrong with the backends or the instances that the run did not ask for.
	Failures []string `json:"failures,omitempty"`

	// RedirectsTo is where an outside endpoint's first redirect led, without secrets.
	RedirectsTo string `json:"redirects_to,omitempty"`
}

// BucketAt returns the bucket that holds the given time, or nil if the arm has none there.
func (a *Arm) BucketAt(at time.Duration) *Bucket {
	i, found := slices.BinarySearchFunc(a.Buckets, at.Truncate(BucketWidth), func(b Bucket, start time.Duration) int { return cmp.Compare(b.Start(), start) })
	if !found {
		return nil
	}
	return &a.Buckets[i]
}

// Outcome is how one request ended.
type Outcome string

// The first six are the values of X-Cache.
const (
	Hit    Outcome = "hit"
	Waited Outcome = "waited"
	Stale  Outcome = "stale"
	Early  Outcome = "early"
	Miss   Outcome = "miss"
	Bypass Outcome = "bypass"

	Write          Outcome = "write"           // an acknowledged write
	Unlabelled     Outcome = "unlabelled"      // an answer that says nothing about its cache
	ServerError    Outcome = "error"           // an error status, a refused connection or a timeout
	GeneratorError Outcome = "generator_error" // our side ran out of ports or files, or gave up at Ctrl-C
)

// OutsideHeader marks the answer to a Write that went past the cache.
const OutsideHeader = "X-Stampede-Outside"

// InstanceHeader says which instance answered a request of a run.
const InstanceHeader = "X-Stampede-Instance"

// AgeHeader shows a hit, but never a miss: a copy that is under a second old has the age 0 too.
const AgeHeader = "Age"

// Outcomes lists every Outcome, in the order in which charts stack them.
var Outcomes = []Outcome{Hit, Waited, Stale, Early, Miss, Bypass, Write, Unlabelled, ServerError, GeneratorError}

// Reads are the outcomes that say how a cache answered, and Misses are those of
// them in which the request went to the origin itself.
var (
	Reads  = []Outcome{Hit, Waited, Stale, Early, Miss, Bypass}
	Misses = []Outcome{Miss, Bypass}
)

// Totals sum up an arm. A nil figure cannot be known from outside the service.
type Totals struct {
	Requests int64             `json:"requests"`
	Codes    map[int]int64     `json:"codes"` // 0 is a request that got no answer
	Outcomes map[Outcome]int64 `json:"outcomes"`
	Rate     float64           `json:"rate"` // answers without error, per second

	OriginLoads   *int64  `json:"origin_loads"`
	PeakLoads     *int64  `json:"peak_loads"` // most loads in flight at once, over all instances
	Waited        *int64  `json:"waited"`
	OutdatedReads *int64  `json:"outdated_reads"`
	OutdatedAgeMS float64 `json:"outdated_age_ms"` // the greatest age of an outdated read
	// BrieflyOutdated is how many of the outdated reads missed only outside
	// writes, and by less than the 2 s that following the database allows.
	BrieflyOutdated int64 `json:"briefly_outdated,omitempty"`

	// Memory is nil if the arm kept nothing in its instances' own memory.
	Memory *Memory `json:"memory,omitempty"`

	Steady Latency `json:"steady"` // reads after the warm-up
	Writes Latency `json:"writes"` // writes after the warm-up

	// LagP99MS is how late the generator sent requests; Lagged says that it
	// was late enough to distort the run.
	LagP99MS float64          `json:"lag_p99_ms"`
	Lagged   bool             `json:"lagged"`
	Errors   map[string]int64 `json:"errors,omitempty"` // by cause

	// CacheHeaders counts the answers by the header that gave their outcome.
	CacheHeaders map[string]int64 `json:"cache_headers,omitempty"`
}

// Redirects counts the answers that lead elsewhere.
func (t Totals) Redirects() (n int64) {
	for code, count := range t.Codes {
		if code/100 == 3 && code != 304 {
			n += count
		}
	}
	return n
}

// Memory is the local memory of an arm's instances, together, at its end.
type Memory struct {
	Entries   int64 `json:"entries"`
	Bytes     int64 `json:"bytes"`
	Evictions int64 `json:"evictions"` // entries dropped for room, over the whole run
}

// Latency is measured from the time at which a request was due.
type Latency struct {
	Count  int64   `json:"count"`
	MeanMS float64 `json:"mean_ms"`
	P50MS  float64 `json:"p50_ms"`
	P99MS  float64 `json:"p99_ms"`
	MaxMS  float64 `json:"max_ms"`
}

// Bucket holds the requests that were due in one BucketWidth.
type Bucket struct {
	StartMS  int64             `json:"start_ms"`
	Codes    map[int]int64     `json:"codes"`
	Outcomes map[Outcome]int64 `json:"outcomes"`
	P50MS    float64           `json:"p50_ms"` // 0 in an empty bucket
	P99MS    float64           `json:"p99_ms"`
	Outdated int64             `json:"outdated,omitempty"`

	// Loads started at the origin in this bucket, and the most in flight.
	// They mean nothing where Totals.OriginLoads is nil.
	Loads    int64 `json:"loads,omitempty"`
	InFlight int64 `json:"in_flight,omitempty"`

	// Unfinished buckets still wait for answers; only a running arm has them.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Start is when the bucket begins, counted from the start of the arm.
func (b Bucket) Start() time.Duration { return time.Duration(b.StartMS) * time.Millisecond }

// Mark labels a fault or a changed setting: a band, or an instant if EndMS
// equals StartMS.
type Mark struct {
	Label   string `json:"label"`
	StartMS int64  `json:"start_ms"`
	EndMS   int64  `json:"end_ms"`
}

// Timeline is a race that was forced with gates, in the order it happened.
type Timeline struct {
	Title string `json:"title"`
	Steps []Step `json:"steps"`
}

// Step is one actor's move, with what the database and the cache held after it.
type Step struct {
	Actor    string `json:"actor"`
	Action   string `json:"action"`
	Database string `json:"database"`
	Cache    string `json:"cache"`
}
