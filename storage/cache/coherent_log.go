package cache

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// writeLog is one instance's handle on Coherent's three control keys, which
// share a cluster slot:
//
//   - state, a hash: the epoch, the number of the last write (head), and for
//     each instance when its read lease ends and the last write it has applied.
//     Being one key, it is kept or lost as a whole.
//   - log, a stream: the keys that were written, numbered from 1.
//   - settled, a stream of one: the last write that every holder has applied.
type writeLog struct {
	redis  redis.UniversalClient
	keys   []string
	id     string
	lease  time.Duration
	memory forgetter

	leaseEnds    atomic.Int64 // an instant
	renewalErr   atomic.Pointer[error]
	firstRenewal chan struct{} // closed after the first attempt

	mu      sync.Mutex
	settled position
	moved   chan struct{} // closed and replaced when settled changes
}

// forgetter is the local memory that the log keeps current.
type forgetter interface {
	forget(key string)
	forgetAll()
}

// position is a place in the log. Numbers from different epochs do not compare.
type position struct {
	epoch  string
	number int64
}

func newWriteLog(client redis.UniversalClient, prefix string, lease time.Duration, memory forgetter) *writeLog {
	prefix += "{" + prefix + "}:"
	return &writeLog{
		redis:        client,
		keys:         []string{prefix + "state", prefix + "log", prefix + "settled"},
		id:           "instance:" + rand.Text(),
		lease:        lease,
		memory:       memory,
		firstRenewal: make(chan struct{}),
		moved:        make(chan struct{}),
	}
}

// epochLua opens every script. If the state is missing, damaged, or from
// another run of the server, nobody knows who holds a read lease. A new epoch
// begins: readers drop everything, and writers first wait out one lease.
const epochLua = serverLua + `
local state, log, settled = KEYS[1], KEYS[2], KEYS[3]
local me, lease, nonce = ARGV[1], tonumber(ARGV[2]), ARGV[3]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local keep = 60000 + 2 * lease

-- This first write also lets the script go on in a Redis that is full.
redis.call('PEXPIRE', state, keep)
if redis.pcall('HGET', state, 'server') ~= server
    or type(redis.pcall('XLEN', log)) ~= 'number' or type(redis.pcall('XLEN', settled)) ~= 'number' then
  redis.call('DEL', state, log, settled)
  redis.call('HSET', state, 'server', server, 'epoch', nonce .. now, 'head', 0, 'settled', 0, 'quiet', now + lease)
  redis.call('PEXPIRE', state, keep)
end

local fields, holders = {}, {}
local all = redis.call('HGETALL', state)
for i = 1, #all, 2 do
  local ends, applied = string.match(all[i + 1], '^(%d+) (%d+)$')
  if not ends then
    fields[all[i]] = all[i + 1]
  elseif tonumber(ends) > now then
    holders[all[i]] = {ends = tonumber(ends), applied = tonumber(applied)}
  else
    redis.call('HDEL', state, all[i])
  end
end
local epoch, head = fields.epoch, tonumber(fields.head)
`

func (l *writeLog) run(ctx context.Context, script *redis.Script, args ...any) ([]string, error) {
	args = append([]any{l.id, l.lease.Milliseconds(), rand.Text()}, args...)
	return script.Run(ctx, l.redis, l.keys, args...).StringSlice()
}

// number reads an integer that one of the scripts wrote, or the first half of
// a stream id.
func number(text string) int64 {
	digits, _, _ := strings.Cut(text, "-")
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}
