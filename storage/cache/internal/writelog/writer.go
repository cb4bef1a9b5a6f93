package writelog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/link"
)

var appendScript = script("append.lua")

const (
	keysPerNotice = 1000
	// subscriptionWait is the longest that a write waits for its inbox to open.
	subscriptionWait = 250 * time.Millisecond
)

var errUnheard = errors.New("an instance did not confirm it: it is down, or this Redis user may not use pub/sub channels")

type announcement struct {
	change Change
	err    error
}

// Announce logs a change, and returns once no instance can answer with a copy
// from before it. Concurrent changes share one notice and one round of confirmations.
func (l *Log) Announce(ctx context.Context, change Change) error {
	a := &announcement{change: change}
	if err := l.announcements.Do(ctx, a); err != nil {
		return err
	}
	return a.err
}

func (l *Log) sendAnnouncements(ctx context.Context, all []*announcement) {
	ctx, cancel := context.WithTimeout(ctx, l.config.Timeout)
	defer cancel()
	var merged Change
	for _, a := range all {
		merged.Keys, merged.Tags = append(merged.Keys, a.change.Keys...), append(merged.Tags, a.change.Tags...)
	}
	receipt, err := l.Append(ctx, merged, true)
	if err == nil {
		err = l.await(ctx, receipt)
	}
	for _, a := range all {
		a.err = err
	}
}

// Receipt says whom a notice has yet to reach.
type Receipt struct {
	At Position
	// quietUntil is when any lease from an earlier epoch has surely ended.
	quietUntil clock.Instant
	// holders are the instances that have not confirmed, with the ends of their leases.
	holders map[string]clock.Instant
}

// Append logs a change and applies it here, but does not wait for the others.
// They confirm it only if asked to.
func (l *Log) Append(ctx context.Context, change Change, confirm bool) (receipt *Receipt, err error) {
	confirmTo := ""
	if confirm {
		confirmTo = l.id
		l.awaitSubscription()
	}
	// A confirmation of the last part covers the others, if the epoch stays the same.
	for rest := change; receipt == nil || len(rest.Keys) > 0; {
		part := Change{Keys: rest.Keys[:min(len(rest.Keys), keysPerNotice)], Tags: rest.Tags}
		rest = Change{Keys: rest.Keys[len(part.Keys):]}
		before := receipt
		if receipt, err = l.appendPart(ctx, part, confirmTo); err != nil {
			return nil, err
		}
		if before != nil && before.At.Epoch != receipt.At.Epoch {
			return nil, errors.New("the log was lost while a change was being written to it")
		}
	}
	return receipt, nil
}

func (l *Log) awaitSubscription() {
	select {
	case <-l.inbox.subscribed:
	default:
		select {
		case <-l.inbox.subscribed:
		case <-time.After(subscriptionWait):
		}
	}
}

func (l *Log) appendPart(ctx context.Context, change Change, confirmTo string) (*Receipt, error) {
	change.Tags = slices.Compact(slices.Sorted(slices.Values(change.Tags)))
	call := link.Call{
		Keys: []string{l.stateKey},
		Args: []any{l.unknownLeaseMillis(), l.config.Keep.Milliseconds(), confirmTo, max(len(change.Keys)+len(change.Tags), 1), change.body(), change.tagSlots(), logLength},
	}
	if err := l.config.Link.Run(ctx, appendScript, &call); err != nil {
		return nil, err
	}
	// The times count from the answer, so they end here no earlier than in Redis.
	reply, answered := call.Reply.([]any), clock.Now()
	local := func(millis any) clock.Instant {
		return answered + time.Duration(millis.(int64)-call.Server.Millis)*time.Millisecond
	}
	n := parseHeader(reply[0].(string))
	n.Change = change
	receipt := &Receipt{At: n.at, quietUntil: local(reply[1]), holders: make(map[string]clock.Instant, len(reply)/2)}
	for holder := range slices.Chunk(reply[2:], 2) {
		receipt.holders[holder[0].(string)] = local(holder[1])
	}
	delete(receipt.holders, l.id)

	l.mu.Lock()
	if !l.apply(n) {
		l.drop(n) // Earlier notices are still on their way.
	}
	sameEpoch := l.applied.Epoch == n.at.Epoch
	l.mu.Unlock()
	if !sameEpoch {
		// A renewal that is under way could otherwise grant a lease that knows nothing of this notice.
		if err := l.Renew(ctx); err != nil && !errors.Is(err, ErrSettling) && !l.config.Tasks.Stopped() {
			return nil, err
		}
	}
	l.inbox.forgetOthersThan(receipt.holders)
	return receipt, nil
}

// forgetOthersThan keeps the confirmations of instances that have left from piling up.
func (in *inbox) forgetOthersThan(holders map[string]clock.Instant) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.confirmed) > 2*len(holders)+16 {
		maps.DeleteFunc(in.confirmed, func(id string, _ Position) bool { return holders[id] == 0 })
	}
}

// Heard reports whether every instance has applied the receipt's notice or has no lease.
func (l *Log) Heard(r *Receipt) bool {
	wait, _ := l.longestWait(r)
	return wait <= 0
}

// longestWait is how long it may still take until the notice is heard. The
// channel is closed when that may have changed.
func (l *Log) longestWait(r *Receipt) (time.Duration, <-chan struct{}) {
	l.inbox.mu.Lock()
	defer l.inbox.mu.Unlock()
	now, until := clock.Now(), r.quietUntil
	for id, leaseEnds := range r.holders {
		if l.inbox.confirmed[id].Covers(r.At) {
			delete(r.holders, id)
		} else {
			until = max(until, leaseEnds)
		}
	}
	return until - now, l.inbox.arrived
}

func (l *Log) await(ctx context.Context, r *Receipt) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for wait, changed := l.longestWait(r); wait > 0; wait, changed = l.longestWait(r) {
		timer.Reset(wait)
		select {
		case <-changed:
		case <-timer.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if len(r.holders) > 0 {
		l.config.Warn("a write waited for a read lease to end", errUnheard)
	}
	return nil
}
