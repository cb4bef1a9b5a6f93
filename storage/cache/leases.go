package cache

import (
	"bytes"
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// leases keeps entries in Redis, and lets only the holder of a key's lease
// fill it. A write deletes the value and the lease in one command, so a load
// that began before the write cannot store what it read.
type leases[V any] struct {
	*core[V]
	loads   *flights[V] // by lease token: the leases that this instance holds
	watches *flights[V] // by lease token: those of others that it waits for
	// grace keeps a value in Redis past its TTL.
	grace time.Duration
	// withoutRedis answers when Redis fails.
	withoutRedis func(ctx context.Context, key string, cause error) answer[V]
}

func newLeases[V any](c *core[V]) *leases[V] {
	return &leases[V]{core: c, loads: newFlights[V](c.tasks), watches: newFlights[V](c.tasks), withoutRedis: c.bypass}
}

// serverLua names this run of this Redis master: the replication id changes at
// every restart and promotion. What was stored under another name may have
// missed deletes, and does not count. The plain INFO is for miniredis, which has
// no replication section.
const serverLua = `
local info = redis.pcall('INFO', 'replication')
if type(info) ~= 'string' then info = redis.call('INFO') end
local at = string.find(info, 'master_replid:', 1, true)
local server = at and string.sub(info, at + 14, at + 53) or string.rep('0', 40)
`

// lookScript returns the value's start, unless it has the unwanted header.
// Failing that it returns the lease, which it grants first if nobody holds it.
// The time makes each grant unique even if the client sends the script twice.
var lookScript = redis.NewScript(serverLua + `
local nonce, leaseTTL, unwanted, startSize = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local function current(key)
  local stored = redis.pcall('GETRANGE', key, 0, startSize - 1)
  return type(stored) == 'string' and #stored > 40 and string.sub(stored, 1, 40) == server and stored
end
local value = current(KEYS[1])
if value and (unwanted == '' or string.sub(value, 41, 40 + #unwanted) ~= unwanted) then
  return {'value', value}
end
local lease = current(KEYS[2])
if not lease then
  lease = server .. nonce .. table.concat(redis.call('TIME'), '.')
  redis.call('SET', KEYS[2], lease, 'PX', leaseTTL)
end
return {'lease', lease}`)

// fillScript stores a value, or clears it, if the lease is still live, and ends the lease.
var fillScript = redis.NewScript(serverLua + `
local lease, value, ttl = ARGV[1], ARGV[2], ARGV[3]
if redis.pcall('GET', KEYS[2]) ~= lease or string.sub(lease, 1, 40) ~= server then return 0 end
if value == '' then
  redis.call('DEL', KEYS[1])
else
  redis.call('SET', KEYS[1], value, 'PX', ttl)
end
return redis.call('DEL', KEYS[2])`)

const (
	// serverNameSize is that of the name with which every value and lease begins.
	serverNameSize = 40
	// startSize is as much of a value as is quicker to pass through Lua than to
	// fetch with a second command.
	startSize = 16 << 10
)

// keys are those of the value and of the lease.
func (l *leases[V]) keys(key string) []string {
	value := l.redisKey(key, 0)
	return []string{value, value + ":lease"}
}

// get returns key's entry from Redis, from a load under its lease, or from the
// load of whoever holds that lease. It does not return old, which may be nil.
func (l *leases[V]) get(ctx context.Context, key string, old *entry[V]) answer[V] {
	var unwanted []byte
	if old != nil {
		unwanted = old.header()
	}
	keys, outcome := l.keys(key), Hit
	for began := time.Now(); time.Since(began) < l.Timeout; {
		if ctx.Err() != nil {
			return failed[V](ctx.Err())
		}
		if l.tasks.stopped.Load() {
			return failed[V](ErrClosed)
		}
		// Not cancellable: a lease that was granted must be used.
		nonce := rand.Text()
		reply, err := lookScript.Run(context.WithoutCancel(ctx), l.Redis, keys, nonce, l.LockTTL.Milliseconds(), unwanted, startSize).StringSlice()
		if err != nil {
			return l.withoutRedis(ctx, key, err)
		}
		if reply[0] == "value" {
			data, err := l.whole(ctx, keys[0], []byte(reply[1]))
			if err != nil {
				return l.withoutRedis(ctx, key, err)
			}
			if cached := l.decode(data); cached != nil {
				return cached.as(outcome)
			}
			if data != nil { // garbage: ask for a lease to replace it
				unwanted = data[:min(len(data), headerSize)]
			}
			continue
		}

		lease := reply[1]
		if strings.Contains(lease, nonce) {
			return l.loads.do(ctx, lease, func(ctx context.Context, _ *flight[V]) answer[V] { return l.fill(ctx, key, lease) })
		}
		// This reader has just seen the lease alive, so no write has overtaken its load.
		if load := l.loads.find(lease); load != nil {
			return load.wait(ctx).joined()
		}
		waiting, cancel := context.WithDeadline(ctx, began.Add(l.Timeout))
		l.watches.do(waiting, lease, func(ctx context.Context, _ *flight[V]) answer[V] { return l.watch(ctx, keys[1], lease) })
		cancel()
		outcome = Waited
	}
	return failed[V](ErrWaitTimeout)
}

// whole returns the entry's bytes of the value that begins with start, or nil if
// that value has gone meanwhile.
func (l *leases[V]) whole(ctx context.Context, valueKey string, start []byte) ([]byte, error) {
	if len(start) < startSize {
		return start[serverNameSize:], nil
	}
	stored, err := l.Redis.Get(context.WithoutCancel(ctx), valueKey).Bytes()
	switch {
	case err != nil && !isMiss(err):
		return nil, err
	case !bytes.HasPrefix(stored, start):
		return nil, nil
	}
	return stored[serverNameSize:], nil
}

// fill loads key under a lease, and stores it if no write has revoked that lease.
func (l *leases[V]) fill(ctx context.Context, key, lease string) answer[V] {
	keys := l.keys(key)
	defer l.keepLocked(ctx, keys[1], lease)()
	a := l.load(ctx, key)
	if a.err != nil {
		l.unlock(ctx, keys[1], lease)
		return a
	}
	var data []byte
	var err error
	if l.keeps(a.entry) {
		data, err = l.encode(a.entry)
		data = append([]byte(lease[:serverNameSize]), data...)
	}
	if err == nil {
		ttl := a.remaining()
		if !a.absent {
			ttl += l.grace
		}
		err = fillScript.Run(ctx, l.Redis, keys, lease, data, ttl.Milliseconds()).Err()
	}
	if err != nil {
		l.warn("a loaded value was not cached", err)
		l.unlock(ctx, keys[1], lease)
	}
	return a
}

// watch returns when somebody else's lease has ended, with no answer of its own.
func (l *leases[V]) watch(ctx context.Context, leaseKey, lease string) answer[V] {
	for began := time.Now(); time.Since(began) < l.LockTTL && sleep(ctx, pollPause(began)); {
		if l.Redis.Get(ctx, leaseKey).Val() != lease {
			break
		}
	}
	return answer[V]{}
}

// invalidate removes the value and revokes any fill in flight.
func (l *leases[V]) invalidate(ctx context.Context, key string) error {
	return l.Redis.Del(ctx, l.keys(key)...).Err()
}
