package cache

import (
	"context"
	"errors"
	"strconv"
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

// renewScript extends this instance's lease and confirms what it has applied.
// It returns the epoch, head and settled, then the keys written since.
var renewScript = redis.NewScript(epochLua + `
local known = ARGV[4] == epoch
local applied = known and tonumber(ARGV[5]) or 0
holders[me] = {applied = applied}
redis.call('HSET', state, me, (now + lease) .. ' ' .. applied)

local least = head
for _, holder in pairs(holders) do least = math.min(least, holder.applied) end
if least > tonumber(fields.settled) then
  fields.settled = tostring(least)
  redis.call('HSET', state, 'settled', least)
  redis.call('XADD', settled, 'MAXLEN', 1, least .. '-0', 'epoch', epoch)
  redis.call('PEXPIRE', settled, keep)
end

local reply = {epoch, fields.head, fields.settled}
if known and applied < head then
  for _, write in ipairs(redis.call('XRANGE', log, (applied + 1) .. '-0', '+')) do
    reply[#reply + 1] = write[2][2]
  end
end
return reply`)

const (
	// trustedShare of a lease is used; the rest allows for clocks that drift.
	trustedShare = 0.95
	// minReadLease keeps that rest above the scripts' rounding to milliseconds.
	minReadLease = 50 * time.Millisecond
	// maxBlock keeps a blocking read well inside the client's timeouts.
	maxBlock = 250 * time.Millisecond
)

// leasedAt reports whether local memory has heard of every write that was
// acknowledged by now.
func (l *writeLog) leasedAt(now instant) bool { return now < instant(l.leaseEnds.Load()) }

// follow keeps the lease and applies the log until ctx ends.
func (l *writeLog) follow(ctx context.Context) {
	var applied position
	for first := true; first || ctx.Err() == nil; first = false {
		confirmed := applied
		err := l.renew(ctx, &applied)
		l.renewalErr.Store(new(err)) // a copy: readers look at it while err changes
		if first {
			close(l.firstRenewal)
		}
		if err == nil && applied == confirmed { // otherwise writers wait for the next renewal
			err = l.listen(ctx, &applied)
		}
		if err != nil {
			sleep(ctx, min(l.lease/10, retryPause))
		}
	}
}

func (l *writeLog) renew(ctx context.Context, applied *position) error {
	asked := clock()
	reply, err := l.run(ctx, renewScript, applied.epoch, applied.number)
	if err != nil {
		return err
	}
	head, written := position{reply[0], number(reply[1])}, reply[3:]
	if head.epoch != applied.epoch || applied.number+int64(len(written)) != head.number {
		l.memory.forgetAll() // a new epoch, or the log no longer reaches back far enough
	}
	for _, key := range written {
		l.memory.forget(key)
	}
	*applied = head
	l.leaseEnds.Store(int64(asked + time.Duration(trustedShare*float64(l.lease))))
	l.settle(position{head.epoch, number(reply[2])})
	return nil
}

// listen returns when it has applied a write, or when the next renewal is due.
// It only makes writes quick: what it misses, the renewal brings.
func (l *writeLog) listen(ctx context.Context, applied *position) error {
	logKey, settledKey := l.keys[1], l.keys[2]
	for due := clock() + l.lease/4; due-clock() > time.Millisecond; {
		settled, _ := l.settledSoFar()
		streams, err := l.redis.XRead(ctx, &redis.XReadArgs{
			Streams: []string{logKey, settledKey, streamID(applied.number), streamID(settled.number)},
			Block:   min(max(due-clock(), time.Millisecond), maxBlock),
		}).Result()
		if err != nil && !errors.Is(err, redis.Nil) {
			return err
		}
		heardWrite := false
		for _, stream := range streams {
			for _, message := range stream.Messages {
				n := number(message.ID)
				if stream.Stream == settledKey {
					epoch, _ := message.Values["epoch"].(string)
					l.settle(position{epoch, n})
					continue
				}
				heardWrite = true
				if key, ok := message.Values["key"].(string); ok && n == applied.number+1 {
					l.memory.forget(key)
					applied.number = n
				}
			}
		}
		if heardWrite {
			break
		}
	}
	return nil
}

func streamID(n int64) string { return strconv.FormatInt(n, 10) + "-0" }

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
// follow has returned. If it fails, the lease runs out by itself.
func (l *writeLog) leave(ctx context.Context) {
	l.leaseEnds.Store(0)
	l.redis.HDel(ctx, l.keys[0], l.id)
}
