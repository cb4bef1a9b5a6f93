// Package trace reads logs of real traffic, and hands their requests back in
// order of time, as often as they are needed.
//
// It holds a few dozen bytes in memory for each distinct key, and nothing for
// each line: the requests and the keys' text wait in temporary files.
package trace

import (
	"context"
	"errors"
	"iter"
	"time"
)

// Limits on a log.
const (
	MaxRequests  = 1_000_000_000
	MaxKeys      = 100_000_000
	MaxKeyBytes  = 64 << 10
	MaxLineBytes = 64 << 20
)

// Key stands for one distinct key. A log's keys are numbered from 0.
type Key uint32

// Request is one read or write.
type Request struct {
	// At is the time since the log's first request. It is 0 if the log has no times.
	At    time.Duration
	Key   Key
	Write bool
}

// Log is the requests of one or more files. It may be read by several
// goroutines at once, and must be closed.
type Log struct {
	Formats       []string // what the files turned out to be
	Reads, Writes int64
	// Unmatched counts the requests that Options.Match left out.
	Unmatched int64
	// Skipped counts the lines that could not be read, and FirstSkipped shows
	// the first. It may hold a client's address, so it is not for saving.
	Skipped      int64
	FirstSkipped string

	// Timed says whether the requests have times. The rest is zero if not.
	Timed bool
	Start time.Time
	Span  time.Duration // from the first request to the last
	// Tick is one second if every time is a whole second, and else zero. When a
	// request arrived within its tick is unknown.
	Tick time.Duration

	keys  *keyTable
	spool *spool
	rate  float64 // set by Pace
}

// Len is the number of requests.
func (l *Log) Len() int64 { return l.Reads + l.Writes }

// Keys is the number of distinct keys.
func (l *Log) Keys() int { return len(l.keys.largest) }

// MeanKeyBytes is the mean length of the distinct keys.
func (l *Log) MeanKeyBytes() int64 { return l.keys.textBytes / int64(l.Keys()) }

// MeanValueBytes is the mean, over the keys, of the largest answer to a read.
// It is 0 if the log has no sizes.
func (l *Log) MeanValueBytes() int64 {
	var sum, known int64
	for _, size := range l.keys.largest {
		if size > 0 {
			sum, known = sum+int64(size), known+1
		}
	}
	return sum / max(known, 1)
}

// Pace spaces the requests evenly, at a rate per second, whatever their own
// times. Call it before the log is shared.
func (l *Log) Pace(rate float64) error {
	span := float64(l.Len()-1) / rate * float64(time.Second)
	if !(rate > 0 && span < float64(latest)) {
		return errors.New("the rate is too low for this many requests")
	}
	l.rate, l.Timed, l.Start, l.Span, l.Tick = rate, true, time.Time{}, time.Duration(span), 0
	return nil
}

// Requests yields every request in order. It ends early if ctx does, or with
// the failure that Err reports.
func (l *Log) Requests(ctx context.Context) iter.Seq[Request] {
	return func(yield func(Request) bool) {
		cursor := l.Cursor()
		for batch := cursor.nextBatch(); len(batch) > 0 && ctx.Err() == nil; batch = cursor.nextBatch() {
			for _, request := range batch {
				if !yield(request) {
					return
				}
			}
		}
	}
}

// Err is the first failure to read the requests back from their temporary file.
func (l *Log) Err() error {
	if err := l.spool.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Close removes the temporary files.
func (l *Log) Close() error { return errors.Join(l.keys.names.close(), l.spool.file.close()) }
