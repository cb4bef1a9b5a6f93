package writelog

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/link"
)

var renewScript = script("renew.lua")

// ErrSettling means that Redis has just lost its data or changed its master.
// Writers may have lost their holds, and need a moment to take them again.
var ErrSettling = errors.New("waiting for writers to notice that Redis has changed")

// leaseState is what one renewal leaves for the next. Log.mu guards it.
type leaseState struct {
	failure error
	// settling means that the last answer came from a server that has just replaced another.
	settling bool
	// slow means that the last renewal took over a tenth of a lease.
	slow bool
	// lastWrite is when this instance last heard of a write, and lastAwaited when
	// it last heard of one that another instance waited for.
	lastWrite, lastAwaited clock.Instant
	// listedUntil is the latest that a writer may still wait for this instance.
	listedUntil clock.Instant
	// pausedUntil keeps memory unused after an epoch that ended amid writes.
	pausedUntil clock.Instant
	feedLag     time.Duration
}

// TrustedUntil is the instant up to which memory has heard of every write, and
// of every commit that the feed must have reported.
func (l *Log) TrustedUntil() clock.Instant { return clock.Instant(l.trustedUntil.Load()) }

// Leased reports whether this instance holds a read lease at the given instant.
func (l *Log) Leased(now clock.Instant) bool { return now < clock.Instant(l.leaseEnds.Load()) }

// FeedCurrent reports whether memory has heard of every commit that was made
// MaxLag before the given instant. It is true if there is no feed.
func (l *Log) FeedCurrent(now clock.Instant) bool {
	return now < clock.Instant(l.feedCurrentUntil.Load())
}

func (l *Log) setLeaseEnd(end clock.Instant) {
	l.leaseEnds.Store(int64(end))
	l.trustedUntil.Store(min(int64(end), l.feedCurrentUntil.Load()))
}

type renewal struct {
	// insist makes the trip even if the last one failed.
	insist bool
	err    error
}

// CatchUp applies every write that was logged before the call. A reader who
// finds no lease can then use memory all the same. While Redis is known to be
// out of reach it fails at once, which spares each reader a timeout.
func (l *Log) CatchUp(ctx context.Context) error {
	if err := l.failure(); err != nil {
		return err
	}
	return l.renewInTurn(ctx, &renewal{})
}

// Renew is CatchUp, but tries even if the last attempt failed.
func (l *Log) Renew(ctx context.Context) error { return l.renewInTurn(ctx, &renewal{insist: true}) }

func (l *Log) renewInTurn(ctx context.Context, r *renewal) error {
	if err := l.renewals.Do(ctx, r); err != nil {
		return err
	}
	return r.err
}

func (l *Log) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lease.failure
}

func (l *Log) sendRenewal(_ context.Context, waiting []*renewal) {
	err := l.failure()
	if err == nil || slices.ContainsFunc(waiting, func(r *renewal) bool { return r.insist }) {
		err = l.renew(l.config.Tasks.Context())
	}
	for _, r := range waiting {
		r.err = err
	}
}

// keepLease renews the lease until ctx ends.
func (l *Log) keepLease(ctx context.Context) {
	every := l.config.Lease / 3
	if l.config.MaxLag > 0 {
		every = min(every, l.config.MaxLag/5)
	}
	for ctx.Err() == nil {
		// All the caches of a process renew at the same instants, and so share round trips.
		var pause time.Duration
		if err := l.Renew(ctx); err != nil {
			pause = min(l.config.Lease/10, 250*time.Millisecond)
		} else {
			pause = every - clock.Now()%every
		}
		select {
		case <-time.After(pause):
		case <-l.inbox.missedSome:
		case <-ctx.Done():
		}
	}
}

func (l *Log) renew(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err // The instance is leaving, and must not take its lease again.
	}
	l.mu.Lock()
	asked, lease, applied, backlogLimit := clock.Now(), l.config.Lease, l.applied, logLength
	if l.lease.slow {
		backlogLimit /= 25 // The link may be too slow ever to carry the whole backlog.
		if asked < l.lease.lastAwaited+2*lease {
			// Every writer waits for a holder, so a slow one steps aside. Its readers
			// then share a round trip for each hit, as in CatchUp.
			lease = 0
			l.setLeaseEnd(0)
		}
	}
	l.lease.listedUntil = max(l.lease.listedUntil, asked+2*lease)
	l.mu.Unlock()

	call := link.Call{
		Keys: []string{l.stateKey},
		Args: []any{&l.id, lease.Milliseconds(), l.unknownLeaseMillis(), l.config.Keep.Milliseconds(), formatEpoch(applied.Epoch), applied.Number, backlogLimit},
	}
	err := l.config.Link.Run(context.WithoutCancel(ctx), renewScript, &call)

	l.mu.Lock()
	defer l.mu.Unlock()
	answered := clock.Now()
	l.lease.slow = answered-asked > l.config.Lease/10
	if err == nil {
		l.reading = timeReading{call.Server.Millis, asked, answered}
		if l.lease.settling && !call.Server.Settling {
			l.config.Memory.ForgetAll() // A fetch that began meanwhile may have missed a notice in the old log.
		}
		l.lease.settling = call.Server.Settling
		l.applyRenewal(texts(call.Reply))
		if call.Server.Settling || answered < l.lease.pausedUntil {
			err = ErrSettling
		} else if lease > 0 {
			l.setLeaseEnd(asked + lessDrift(lease))
		}
	}
	l.lease.failure = err
	return err
}

// applyRenewal takes the reply of renew.lua. The caller holds l.mu.
func (l *Log) applyRenewal(reply []string) {
	status := strings.Split(reply[0], " ")
	head, longest, feedMillis := Position{parseEpoch(status[0]), parseNumber(status[1])}, parseNumber(status[2]), parseNumber(status[3])
	l.longestLease.Store(max(l.longestLease.Load(), longest*int64(time.Millisecond)))

	switch {
	case l.applied.Covers(head):
	case len(reply) > 1 && reply[1] == "notices":
		for _, text := range reply[2:] {
			l.apply(parseNotice(text))
		}
	case len(reply) > 1:
		l.reset(head, reply[2:])
	}
	if !l.applied.Covers(head) { // The log is damaged. The next renewal will be a reset.
		l.reset(Position{}, nil)
	}

	if l.config.MaxLag > 0 {
		readAt := l.reading.noLaterThan(feedMillis)
		l.lease.feedLag = l.reading.asked - readAt
		l.feedCurrentUntil.Store(int64(readAt + l.config.MaxLag))
		l.setLeaseEnd(clock.Instant(l.leaseEnds.Load()))
	}
}

// reset starts afresh at head, because the epoch is new or more writes were
// missed than the log returned. The tags come as pairs of slot and number.
func (l *Log) reset(head Position, tags []string) {
	l.setLeaseEnd(0)
	table := l.tags.Load()
	if table.epoch != head.Epoch {
		table = &tagTable{epoch: head.Epoch}
		if now := clock.Now(); now < l.lease.lastWrite+l.config.Timeout {
			l.lease.pausedUntil = now + l.config.Lease
		}
	}
	for pair := range slices.Chunk(tags, 2) {
		if slot := parseNumber(pair[0]); pair[0] != "epoch" && slot >= 0 && slot < tagSlots {
			table.raise(Tag(slot), parseNumber(pair[1]))
		}
	}
	l.tags.Store(table)
	l.tagVersion.Add(1)
	l.config.Memory.ForgetAll()
	l.applied = head
}

// heardOf follows up a notice that has been applied. The caller holds l.mu.
func (l *Log) heardOf(n notice) {
	now := clock.Now()
	if len(n.Keys) > 0 {
		l.lease.lastWrite = now
	}
	if n.confirmTo != "" && n.confirmTo != l.id {
		l.lease.lastAwaited = now
		if now < l.lease.listedUntil {
			l.inbox.confirm(n.confirmTo, n.at)
		}
	}
}
