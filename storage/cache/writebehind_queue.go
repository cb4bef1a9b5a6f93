package cache

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache/internal/link"
)

// writeQueue is one Redis hash from key to that key's latest accepted write: a
// stamp, then the entry. It has no TTL, so a volatile-* policy never evicts it.
type writeQueue[V any] struct {
	*core[V]
	hash    string
	flushes string      // changes whenever writes leave the queue
	owing   atomic.Bool // this instance added a write since its last full flush
}

const (
	stampSize = 16 // Redis's clock, in decimal microseconds
	// maxQueued bounds the keys that wait while the origin is down.
	maxQueued = 100_000
	anyState  = ""
)

func newWriteQueue[V any](c *core[V]) *writeQueue[V] {
	return &writeQueue[V]{core: c, hash: c.prefix + "{queue}", flushes: c.prefix + "{queue}:flushes"}
}

// stateLua finds what a write may depend on: the stamp of the key's queued
// write or, without one, the flush count, since a flush may have carried a write away.
const stateLua = `
local queued = redis.pcall('HGET', KEYS[1], ARGV[1])
if type(queued) == 'table' then redis.call('DEL', KEYS[1]); queued = false end
local state = queued and string.sub(queued, 1, 16) or 'flush ' .. (redis.call('GET', KEYS[2]) or '')
`

var (
	peekScript = redis.NewScript(stateLua + `return {state, queued or ''}`)

	// addLua must never be sent twice: the second attempt would see the first as
	// somebody else's write, and the value would be merged again.
	addLua = stateLua + `
local expected, entry, limit = ARGV[2], ARGV[3], tonumber(ARGV[4])
if expected ~= '' and expected ~= state then return 'changed' end
if not queued and redis.call('HLEN', KEYS[1]) >= limit then return 'full' end
local time = redis.call('TIME')
local stamp = math.max(time[1] * 1000000 + time[2], (tonumber(state) or 0) + 1)
redis.call('HSET', KEYS[1], ARGV[1], string.format('%.0f', stamp) .. entry)
return 'added'`

	// removeScript spares a write that replaced the one that was flushed.
	removeScript = redis.NewScript(`
for i = 1, #ARGV, 2 do
  local queued = redis.call('HGET', KEYS[1], ARGV[i])
  if queued and string.sub(queued, 1, 16) == ARGV[i + 1] then redis.call('HDEL', KEYS[1], ARGV[i]) end
end
return redis.call('SET', KEYS[2], table.concat(redis.call('TIME'), '.'), 'EX', 3600)`)
)

// peek returns key's queued write, if any, and the state that add can insist on.
func (q *writeQueue[V]) peek(ctx context.Context, key string) (queued *entry[V], state string, err error) {
	reply, err := peekScript.Run(ctx, q.Redis, []string{q.hash, q.flushes}, key).StringSlice()
	if err != nil {
		return nil, "", err
	}
	queued, _ = q.parse(reply[1])
	return queued, reply[0], nil
}

// add queues e, unless the key's state is no longer the expected one.
func (q *writeQueue[V]) add(ctx context.Context, key string, e *entry[V], expected string) (added bool, err error) {
	data, err := q.encode(e)
	if err != nil {
		return false, err
	}
	cmd := redis.NewStringCmd(ctx, "eval", addLua, 2, q.hash, q.flushes, key, expected, data, maxQueued)
	err = q.Redis.Process(ctx, link.SentOnce{Cmder: cmd})
	reply := cmd.Val()
	switch {
	case err != nil:
		return false, fmt.Errorf("queue the write in Redis: %w", err)
	case reply == "full":
		return false, fmt.Errorf("%w: %d writes wait for the origin", ErrOverloaded, maxQueued)
	case reply == "added":
		q.owing.Store(true)
	}
	return reply == "added", nil
}

// scan returns about count writes and the cursor of the next page, 0 at the
// end. One that cannot be decoded stays queued, for a build that can.
func (q *writeQueue[V]) scan(ctx context.Context, cursor uint64, count int64) (writes []Write[V], next uint64, err error) {
	fields, next, err := q.Redis.HScan(ctx, q.hash, cursor, "", count).Result()
	for i := 0; i+1 < len(fields); i += 2 {
		if e, accepted := q.parse(fields[i+1]); e != nil {
			writes = append(writes, Write[V]{Key: fields[i], Value: e.value, Deleted: e.absent, Accepted: accepted})
		} else {
			err = errors.Join(err, fmt.Errorf("the queued write to %q cannot be decoded", fields[i]))
		}
	}
	return writes, next, err
}

func (q *writeQueue[V]) remove(ctx context.Context, writes []Write[V]) error {
	var keysAndStamps []string
	for _, write := range writes {
		keysAndStamps = append(keysAndStamps, write.Key, strconv.FormatInt(write.Accepted.UnixMicro(), 10))
	}
	return removeScript.Run(ctx, q.Redis, []string{q.hash, q.flushes}, keysAndStamps).Err()
}

func (q *writeQueue[V]) parse(queued string) (*entry[V], time.Time) {
	if len(queued) < stampSize {
		return nil, time.Time{}
	}
	micros, err := strconv.ParseInt(queued[:stampSize], 10, 64)
	if err != nil {
		return nil, time.Time{}
	}
	return q.decode([]byte(queued[stampSize:])), time.UnixMicro(micros)
}
