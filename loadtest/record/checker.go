package record

import (
	"slices"
	"sort"
	"time"

	"github.com/stampede/stampede/loadtest/run"
)

// Checker counts outdated reads: those that returned a lower version than a
// write acknowledged before they were sent. Times are offsets from any one
// start, and events may come slightly out of order. It is not safe for
// concurrent use.
//
// Its memory does not grow with the length of a run: it holds a second of reads,
// and a minute of writes plus two for each key.
type Checker struct {
	// Outdated is their number, and GreatestAge the longest that any of them was
	// sent after the first write that it missed.
	Outdated    int64
	GreatestAge time.Duration

	byBucket map[time.Duration]int64 // outdated reads, by the start of the bucket in which they were sent
	writes   map[int64][]write       // by id, with version and time both rising
	reads    []read
}

type (
	write struct {
		version int64
		acked   time.Duration
	}
	read struct {
		id, version    int64
		sent, answered time.Duration
	}
)

const (
	// reorderWindow is how long a read waits for news of earlier writes.
	reorderWindow = time.Second
	// writeHistory is longer than any read takes.
	writeHistory = time.Minute
)

// Write records an acknowledged write.
func (c *Checker) Write(id, version int64, acked time.Duration) {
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
	history = slices.Replace(history, at, end, write{version, acked})

	// Of the old writes, the first keeps the age of a copy that was never
	// replaced, and the last keeps the count exact.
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
	c.GreatestAge = max(c.GreatestAge, r.sent-history[missed].acked)
	c.byBucket[r.sent.Truncate(run.BucketWidth)]++
}

// Fill adds the outdated reads to the arm's totals and buckets. Those that were
// sent after the arm's end go into its last bucket.
func (c *Checker) Fill(arm *run.Arm) {
	arm.Totals.OutdatedReads, arm.Totals.OutdatedAgeMS = new(c.Outdated), milliseconds(c.GreatestAge)
	if len(arm.Buckets) == 0 {
		return
	}
	for start, n := range c.byBucket {
		if bucket := arm.BucketAt(min(start, arm.Buckets[len(arm.Buckets)-1].Start())); bucket != nil {
			bucket.Outdated += n
		}
	}
}
