package sizing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/loadtest/traffic/trace"
)

// Limits on Options.
const (
	MaxPoints     = 100
	MaxTTL        = 365 * 24 * time.Hour
	MaxLoadTime   = time.Minute
	MaxValueBytes = 512 << 20 // Redis's own limit
)

// Options say what to compute.
type Options struct {
	// TTLs and Entries are the points to compute; empty means a sweep that suits
	// the log. The recommended TTL is one of TTLs.
	TTLs    []time.Duration
	Entries []int

	LoadTime time.Duration
	// Capacity is how many loads the database serves at once at full speed; 0 is unlimited.
	Capacity int
	// ValueBytes is a value's encoded length; 0 takes it from the log.
	ValueBytes int64

	// Progress, if set, counts the passes over the log.
	Progress *trace.Progress
}

// Check names the first option that is out of range.
func (o Options) Check() error {
	for _, ttl := range o.TTLs {
		if ttl < time.Millisecond || ttl > MaxTTL {
			return fmt.Errorf("--ttl must be between 1ms and a year, not %v", ttl)
		}
	}
	for _, entries := range o.Entries {
		if entries < 1 || entries > trace.MaxRequests {
			return fmt.Errorf("--entries must be between 1 and %d, not %d (a comma starts the next size)", trace.MaxRequests, entries)
		}
	}
	switch {
	case len(o.TTLs) > MaxPoints || len(o.Entries) > MaxPoints:
		return fmt.Errorf("--ttl and --entries take up to %d points each", MaxPoints)
	case o.LoadTime < 0 || o.LoadTime > MaxLoadTime:
		return fmt.Errorf("--load-time must be between 0 and %v, not %v", MaxLoadTime, o.LoadTime)
	case o.Capacity < 0:
		return errors.New("--db-capacity must not be negative")
	case o.Capacity > 0 && o.LoadTime == 0:
		return errors.New("--db-capacity needs a --load-time above 0, to know how many loads overlap")
	case o.ValueBytes < 0 || o.ValueBytes > MaxValueBytes:
		return fmt.Errorf("--value-size must be at most %d MiB", MaxValueBytes>>20)
	}
	return nil
}

// model runs caches over one log.
type model struct {
	ctx context.Context
	log *trace.Log
	Options
}

// Size computes every figure for a log, and the advice that follows from them.
func Size(ctx context.Context, log *trace.Log, options Options) (*Result, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	if log.Reads == 0 {
		return nil, fmt.Errorf("all %d requests are writes, so there is nothing to cache", log.Writes)
	}
	options.Progress = cmp.Or(options.Progress, &trace.Progress{})
	m := model{ctx, log, options}
	r := &Result{
		Format: Format, Formats: log.Formats, Reads: log.Reads, Writes: log.Writes, Keys: log.Keys(),
		SkippedLines: log.Skipped, Unmatched: log.Unmatched,
		LoadTime: seconds(m.LoadTime), Capacity: m.Capacity, Value: m.valueSize(),
	}
	ttls, sizes := m.ttls(), m.sizes()
	r.ByTTL, r.ByEntries = make([]TTLPoint, len(ttls)), make([]SizePoint, len(sizes))

	passes := []func() error{func() (err error) {
		r.BestHitRatio = m.atTTL(forever).HitRatio
		r.HotKeys, r.Skew, err = m.popularity()
		return err
	}, func() (err error) {
		r.Timing, err = m.timing()
		return err
	}}
	for i, entries := range sizes {
		passes = append(passes, func() error {
			r.ByEntries[i] = m.atSize(entries, localBudget/int64(len(sizes)))
			r.ByEntries[i].Bytes = int64(entries) * r.Value.EntryBytes
			return nil
		})
	}
	for i, ttl := range ttls {
		passes = append(passes, func() error {
			r.ByTTL[i] = m.atTTL(ttl)
			return nil
		})
	}
	if err := m.runAll(passes); err != nil {
		return nil, err
	}
	r.Advice, r.WhyNoAdvice = m.advise(r)
	return r, cmp.Or(ctx.Err(), log.Err())
}

// runAll runs only a few passes at a time, since each holds some bytes for every key.
func (m model) runAll(passes []func() error) error {
	const mostAtOnce = 4
	var running errgroup.Group
	running.SetLimit(min(runtime.GOMAXPROCS(0), mostAtOnce))
	m.Progress.Total.Store(int64(len(passes)) + 1) // The advice comes last.
	for _, pass := range passes {
		running.Go(func() error {
			defer m.Progress.Done.Add(1)
			return pass()
		})
	}
	err := running.Wait()
	return cmp.Or(m.ctx.Err(), m.log.Err(), err)
}

var ttlSweep = []time.Duration{
	time.Second, 3 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute,
	15 * time.Minute, 30 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour, 24 * time.Hour,
}

// ttls stops at the first TTL that outlasts the log, since longer ones are all alike.
func (m model) ttls() []time.Duration {
	switch {
	case !m.log.Timed:
		return nil
	case len(m.TTLs) > 0:
		return slices.Compact(slices.Sorted(slices.Values(m.TTLs)))
	}
	outlasts, _ := slices.BinarySearch(ttlSweep, m.log.Span)
	return ttlSweep[:min(outlasts+1, len(ttlSweep))]
}

func (m model) sizes() []int {
	const points = 9
	if len(m.Entries) > 0 {
		return slices.Compact(slices.Sorted(slices.Values(m.Entries)))
	}
	all := m.roundSizes(10, 20, 50)
	return all[max(len(all)-points, 0):]
}

// roundSizes lists the steps times every power of ten, up to a size that holds all keys.
func (m model) roundSizes(steps ...int) (sizes []int) {
	for scale := 1; ; scale *= 10 {
		for _, step := range steps {
			if sizes = append(sizes, step*scale); step*scale >= m.log.Keys() {
				return sizes
			}
		}
	}
}

func (m model) ratio(hits int64) float64 { return float64(hits) / float64(m.log.Reads) }

// span is how long the log covers. The last request's own tick is a part of it.
func (m model) span() time.Duration { return max(m.log.Span+m.log.Tick, time.Millisecond) }
