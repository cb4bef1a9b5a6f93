package cache

import (
	"context"
	"fmt"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/batch"
	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/loads"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
	"github.com/stampede/stampede/storage/cache/internal/writelog"
)

const (
	// startWait is the longest that the first reads wait for the feed.
	startWait = 500 * time.Millisecond
	// maxLateRefreshes is how many values an instance checks at once while the feed is late.
	maxLateRefreshes = 8
)

// relay turns the commits that Config.Changes reports into invalidations.
//
// One elected instance polls the feed, and records in the log how recently it
// has read. Values count as fresh only while that is within Options.MaxLag. So
// if the relay dies or stalls, the fleet notices, and a typical lag becomes a bound.
type relay[V any] struct {
	*coherent[V]
	started chan struct{}
	// catchUps lets the callers of Sync, and the writers, share reads of the feed.
	catchUps      batch.Queue[*error]
	lateRefreshes *loads.Limit
}

func startRelay[V any](c *coherent[V]) *relay[V] {
	r := &relay[V]{coherent: c, started: make(chan struct{}), lateRefreshes: loads.NewLimit(maxLateRefreshes, c.MaxLag)}
	r.catchUps.Send = r.sendCatchUp
	c.tasks.Start(context.Background(), r.run)
	c.tasks.Start(context.Background(), r.watchStart)
	return r
}

// run stands for election whenever the feed is falling behind.
func (r *relay[V]) run(ctx context.Context) {
	for ctx.Err() == nil {
		pause := r.MaxLag / 8
		if r.log.FeedLag() > r.MaxLag/8 {
			if err := r.serve(ctx); err != nil {
				r.warn("the feed of commits cannot be relayed", err)
				pause = r.MaxLag / 2 // This outlasts the term, so another instance gets its chance.
			}
		}
		clock.Sleep(ctx, pause)
	}
}

// serve polls the feed for as long as this instance is the elected one.
func (r *relay[V]) serve(ctx context.Context) error {
	var done writelog.Progress
	var heard ackTracker
	for {
		began := clock.Now()
		from, elected, err := r.log.Relay(ctx, done, r.MaxLag/4)
		if err != nil || !elected {
			return err
		}
		var receipt *writelog.Receipt
		if done, receipt, err = r.pass(ctx, from, heard.position, heard.wantsReceipt(from)); err != nil {
			return err
		}
		heard.advance(r.log, done, receipt)
		// Progress with no change can wait for the next call. A change must be
		// recorded now, or a writer's own pass would repeat it.
		if receipt != nil {
			if _, _, err := r.log.Relay(ctx, done, 0); err != nil {
				return err
			}
		}
		if !clock.Sleep(ctx, min(done.PollEvery(), r.MaxLag/10)-(clock.Now()-began)) {
			return nil
		}
	}
}

// pass reads the feed once, and invalidates what it reports. It does not wait
// for the other instances. The receipt is nil if nothing was logged.
func (r *relay[V]) pass(ctx context.Context, from writelog.Progress, heard string, logAnyway bool) (done writelog.Progress, receipt *writelog.Receipt, err error) {
	follower := Follower{Name: r.Name, Position: from.FeedPosition, Heard: heard, MaxLag: r.MaxLag}
	changes, err := tasks.Guarded(ctx, r.Timeout, func(ctx context.Context) (Changes, error) { return r.Changes.Read(ctx, follower) })
	if err != nil {
		return done, nil, fmt.Errorf("read the feed: %w", err)
	}
	change := writelog.Change{Keys: changes.Keys, Tags: tagsNamed(changes.Tags)}
	if changes.Everything || from.FeedPosition == "" {
		change = writelog.Change{Tags: []writelog.Tag{writelog.Everything}}
	}
	done = writelog.Progress{FeedPosition: changes.Position, Head: from.Head, Millis: from.Millis, Batch: len(change.Keys) + len(change.Tags)}
	if done.Batch == 0 && !logAnyway {
		return done, nil, nil
	}

	if len(change.Tags) > 0 { // A tag does not say which keys were created.
		err = r.Bloom.discard(ctx)
	} else {
		err = r.Bloom.add(ctx, change.Keys)
	}
	if err == nil {
		err = r.fence.Remove(ctx, change.Keys)
	}
	if err == nil {
		receipt, err = r.log.Append(ctx, change, true)
	}
	if err == nil && receipt.At.Epoch == from.Head.Epoch {
		done.Head = receipt.At
	}
	return done, receipt, err
}

// ackTracker tracks how much of the feed every instance has heard of, without
// making the relay wait for a slow one.
type ackTracker struct {
	position string
	head     writelog.Position // the place in the log that covers position

	awaited         *writelog.Receipt
	awaitedPosition string
}

// wantsReceipt reports whether the log has changes, perhaps from another
// instance's pass, that are not known to have been heard.
func (h *ackTracker) wantsReceipt(from writelog.Progress) bool {
	return h.awaited == nil && !h.head.Covers(from.Head)
}

func (h *ackTracker) advance(log *writelog.Log, done writelog.Progress, receipt *writelog.Receipt) {
	if h.awaited == nil && receipt != nil {
		h.awaited, h.awaitedPosition = receipt, done.FeedPosition
	}
	if h.awaited != nil && log.Heard(h.awaited) {
		h.position, h.head, h.awaited = h.awaitedPosition, h.awaited.At, nil
	}
	if h.head.Covers(done.Head) {
		h.position = done.FeedPosition
	}
}

// catchUp relays everything that was committed before the call, whoever is elected.
func (r *relay[V]) catchUp(ctx context.Context) error {
	result := new(error)
	if err := r.catchUps.Do(ctx, result); err != nil {
		return err
	}
	return *result
}

func (r *relay[V]) sendCatchUp(ctx context.Context, results []*error) {
	from, _, err := r.log.Relay(ctx, writelog.Progress{}, 0)
	var done writelog.Progress
	if err == nil {
		done, _, err = r.pass(ctx, from, "", false)
	}
	if err == nil {
		_, _, err = r.log.Relay(ctx, done, 0)
	}
	for _, result := range results {
		*result = err
	}
}

func (c *coherent[V]) sync(ctx context.Context) error {
	if err := c.relay.catchUp(ctx); err != nil {
		return err
	}
	return c.log.Announce(ctx, writelog.Change{}) // Confirming this covers all that came before it.
}

// skipEcho relays the fleet's own commit while its keys are still held. If the
// feed reported it only later, the new value would be dropped and loaded twice.
func (r *relay[V]) skipEcho(ctx context.Context) {
	if r.log.FeedCurrent(clock.Now()) {
		ctx, cancel := context.WithTimeout(ctx, retryPause)
		defer cancel()
		_ = r.catchUp(ctx) // At worst the elected instance relays it.
	}
}

// watchStart ends the wait of the first readers. A new fleet clears itself when
// it first reads the feed, which would waste any load that had begun.
func (r *relay[V]) watchStart(ctx context.Context) {
	defer close(r.started)
	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	for began := clock.Now(); r.log.CatchUp(ctx) == nil && !r.log.FeedCurrent(clock.Now()); {
		if !clock.Sleep(ctx, clock.PollPause(began)) {
			return
		}
	}
}

// awaitStart returns at once for a nil relay.
func (r *relay[V]) awaitStart(ctx context.Context) {
	if r != nil {
		select {
		case <-r.started:
		case <-ctx.Done():
		}
	}
}

// queueWhileLate waits for a turn to refresh a value. When the feed is late every
// value expires at once, and the likely cause is a database that is overloaded already.
func (r *relay[V]) queueWhileLate(ctx context.Context) (done func(), err error) {
	if !r.lateRefreshes.TryAcquire() {
		loads.Pass(ctx)
		if !r.lateRefreshes.Acquire(ctx) {
			return nil, fmt.Errorf("%w: the feed of commits is late, and values wait to be checked", ErrOverloaded)
		}
	}
	return r.lateRefreshes.Release, nil
}

func (r *relay[V]) check(ctx context.Context) error { return r.catchUp(ctx) }

// feedVouchesFor reports whether a value has every commit that was made
// Options.MaxLag before the reader arrived. Without a feed there is nothing to ask.
func (c *coherent[V]) feedVouchesFor(loadedAt clock.Instant, reader arrival) bool {
	return reader.feedCurrent || reader.at < loadedAt+c.MaxLag
}

func (c *coherent[V]) loadedAt(e *entry[V]) clock.Instant {
	if c.Changes == nil {
		return 0
	}
	return c.log.Began(e.stamp)
}
