package cache

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/redis/go-redis/v9"
)

// The reader's side of Coherent. Take any write W and any instance R:
//
//  1. If R renewed after W was logged, that renewal returned W, and R applied W
//     before it used the new lease.
//  2. If R renewed before, the writer saw R's lease, and waited until R confirmed
//     W or that lease ended. R counts its lease from before it asked, so the lease
//     ends for R no later than for the writer.
//
// Either way, once W is acknowledged R has dropped the key or has no lease.

// renewScript extends this instance's lease. It returns the epoch and the head,
// then the notices after the given position.
var renewScript = redis.NewScript(epochLua + `
redis.call('HSET', state, me, now + lease)
redis.pcall('PUBLISH', ARGV[6], '` + heartbeat + `')
local reply = {fields.epoch, fields.head}
if ARGV[4] == fields.epoch then
  for _, write in ipairs(redis.call('XRANGE', log, (ARGV[5] + 1) .. '-0', '+', 'COUNT', ARGV[7])) do
    reply[#reply + 1] = write[2][2]
  end
end
return reply`)

const (
	// trustedShare of a lease is used; the rest allows for clocks that drift.
	trustedShare = 0.95
	// minReadLease keeps that rest above the scripts' rounding to milliseconds.
	minReadLease = 50 * time.Millisecond
)

// leasedAt reports whether local memory has heard of every write that was
// acknowledged by now.
func (l *writeLog) leasedAt(now instant) bool { return now < instant(l.leaseEnds.Load()) }

// keepLease renews the lease, and so applies the log, until ctx ends.
func (l *writeLog) keepLease(ctx context.Context) {
	var applied position
	for first := true; first || ctx.Err() == nil; first = false {
		err := l.renew(ctx, &applied)
		l.renewalErr.Store(&err)
		if first {
			close(l.firstRenewal)
		}
		if err != nil {
			sleep(ctx, min(l.lease/10, retryPause))
		} else {
			sleep(ctx, l.lease/4)
		}
	}
}

func (l *writeLog) renew(ctx context.Context, applied *position) error {
	asked, most := clock(), logLength
	if !l.leasedAt(asked) { // the link may be too slow ever to carry the whole backlog
		most /= 10
	}
	reply, err := l.run(ctx, renewScript, rand.Text(), applied.epoch, applied.number, l.prefix+l.id, most)
	if err != nil {
		l.forgetHeard(func(position) bool { return true })
		return err
	}
	head, notices := position{reply[0], number(reply[1])}, reply[2:]
	if head.epoch != applied.epoch || applied.number+int64(len(notices)) != head.number {
		l.memory.forgetAll() // a new epoch, or more writes were missed than came back
	}
	for _, notice := range notices {
		l.apply(ctx, notice, l.leasedAt(asked))
	}
	*applied = head
	l.leaseEnds.Store(int64(asked + time.Duration(trustedShare*float64(l.lease))))
	l.forgetHeard(func(p position) bool { return p.epoch != head.epoch || p.number <= head.number })
	return nil
}

// awaitFirstRenewal lets the first readers wait for the first lease instead of
// passing memory by. It reports whether it had to wait.
func (l *writeLog) awaitFirstRenewal(ctx context.Context) bool {
	if l.renewalErr.Load() != nil {
		return false
	}
	select {
	case <-l.firstRenewal:
		return true
	case <-ctx.Done():
		return false
	}
}

// failure is why the last renewal failed, if it did.
func (l *writeLog) failure() error {
	if err := l.renewalErr.Load(); err != nil {
		return *err
	}
	return nil
}

// leave hands the lease back, so that no writer waits for it. It runs after
// keepLease has returned. If it fails, the lease runs out by itself.
func (l *writeLog) leave(ctx context.Context) {
	l.leaseEnds.Store(0)
	l.redis.HDel(ctx, l.stateKey(), l.id)
}
