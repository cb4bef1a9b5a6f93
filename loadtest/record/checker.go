package record

import (
	"slices"
	"sort"
	"time"

	"github.com/stampede/stampede/loadtest/run"
)

// Checker counts outdated reads: those that returned a lower version than a write which
// was acknowledged before they were sent. Times count from any one start, and events may
// arrive slightly out of order. Its memory does not grow with the length of a run. It
// holds the last second of reads, and for each key the last minute of writes and two older
// ones.
type Checker struct {
	// Outdated is the number of outdated reads. A read's age is the time from the first write
	// that it missed until it was sent, and GreatestAge is the highest.
	Outdated    int64
	GreatestAge time.Duration
	brief       int64 // see run.Totals.BrieflyOutdated

	byBucket map[time.Duration]int64 // outdated reads, by the start of the bucket in which they were sent
	writes   map[int64][]write       // by id, with version and time both rising
	reads    []read
}

type (
	write struct {
		version int64
		acked   time.Duration
		outside bool
	}
	read struct {
		id, version    int64
		sent, answered time.Duration
	}
)

const (
	// reorderWindow is how long a read is held before it is judged, because an earlier write's
	// answer may reach the checker after the read's.
	reorderWindow = time.Second
	// writeHistory is how long every write is remembered. It is longer than any read takes.
	writeHistory = time.Minute
	// outsideBound is the default of cache.Options.MaxLag.
	outsideBound = 2 * time.Second
)

// Write records an acknowledged write.
func (c *Checker) Write(id, version int64, acked time.Duration) { c.add(id, version, acked, false) }

// OutsideWrite records a committed write that went past the cache.
func (c *Checker) OutsideWrite(id, version int64, acked time.Duration) {
	c.add(id, version, acked, true)
}

func (c *Checker) add(id, version int64, acked time.Duration, outside bool) {
	if c.writes == nil {
		c.writes, c.byBucket = map[int64][]write{}, map[time.Duration]int64{}
	}
	history := c.writes[id]
	// Keep only writes that raised the highest acknowledged version.
	at := sort.Search(len(history), func(i int) bool { return history[i].acked > acked })
	if at > 0 && history[at-1].version >= version {
		return
	}
	end := at
	for end < len(history) && history[end].version <= version {
		end++
	}
	history = slices.Replace(history, at, end, write{version, acked, outside})

	// Drop the old writes but two. The oldest gives the age of a copy that was never replaced,
	// and the newest still shows that a read is outdated.
	if old := sort.Search(len(history), func(i int) bool { return history[i].acked > acked-writeHistory }); old > 2 {
		history[old-2] = history[0]
		history = history[old-2:]
	}
	c.writes[id] = history
}

// Read records an answered read. An item that was not found has version 0.
func (c *Checker) Read(id, version int64, sent, answered time.Duration) {
	c.reads = append(c.reads, read{id, version, sent, answered})
	for c.reads[0].answered < answered-reorderWindow {
		c.judge(c.reads[0])
		c.reads = c.reads[1:]
	}
}

// Finish judges the reads that are still waiting.
func (c *Checker) Finish() {
	for _, r := range c.reads {
		c.judge(r)
	}
	c.reads = nil
}

func (c *Checker) judge(r read) {
	history := c.writes[r.id]
	missed := sort.Search(len(history), func(i int) bool { return history[i].version > r.version })
	if missed == len(history) || history[missed].acked >= r.sent {
		return
	}
	c.Outdated++
	if r.sent-history[missed].acked < outsideBound && !slices.ContainsFunc(history[missed:], func(w write) bool { return !w.outside && w.acked < r.sent }) {
		c.brief++
	}
	c.GreatestAge = max(c.GreatestAge, r.sent-history[missed].acked)
	c.byBucket[r.sent.Truncate(run.BucketWidth)]++
}

// Fill adds the outdated reads to the arm's totals and buckets. Those that were
// sent after the arm's end go into its last bucket.
func (c *Checker) Fill(arm *run.Arm) {
	arm.Totals.OutdatedReads, arm.Totals.OutdatedAgeMS = new(c.Outdated), milliseconds(c.GreatestAge)
	arm.Totals.BrieflyOutdated = c.brief
	if len(arm.Buckets) == 0 {
		return
	}
	for start, n := range c.byBucket {
		if bucket := arm.BucketAt(min(start, arm.Buckets[len(arm.Buckets)-1].Start())); bucket != nil {
			bucket.Outdated += n
		}
	}
}
