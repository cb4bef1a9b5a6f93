package cache

import (
	"context"
	"crypto/rand"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// writeLog is one instance's handle on Coherent's two control keys, which share
// a cluster slot:
//
//   - state, a hash: the epoch, the number of the last write (head), and when
//     each instance's read lease ends. Being one key, it is kept or lost as a whole.
//   - log, a stream: a notice of each write, numbered from 1.
type writeLog struct {
	redis  redis.UniversalClient
	prefix string
	id     string
	lease  time.Duration
	memory forgetter
	tasks  *tasks
	warn   func(what string, err error)

	leaseEnds    atomic.Int64 // an instant
	renewalErr   atomic.Pointer[error]
	firstRenewal chan struct{} // closed after the first attempt

	mu       sync.Mutex
	heard    map[position]bool   // writes applied ahead of the next renewal
	receipts map[string]*receipt // by nonce: this instance's writes that wait
}

// logLength is about how many notices the log keeps.
const logLength = 10_000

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

func startWriteLog[V any](c *core[V], memory forgetter) *writeLog {
	l := &writeLog{
		redis:        c.Redis,
		prefix:       c.prefix + "{" + c.prefix + "}:",
		id:           "instance:" + rand.Text(),
		lease:        c.ReadLease,
		memory:       memory,
		tasks:        c.tasks,
		warn:         c.warn,
		firstRenewal: make(chan struct{}),
		heard:        map[position]bool{},
		receipts:     map[string]*receipt{},
	}
	c.tasks.start(context.Background(), l.listen)
	c.tasks.start(context.Background(), l.keepLease)
	return l
}

// epochLua opens a script. If the state is missing, damaged, or from another
// run of the server, nobody knows who holds a read lease. A new epoch begins:
// readers drop everything, and writers first wait out one lease.
const epochLua = serverLua + `
local state, log = KEYS[1], KEYS[2]
local me, lease, nonce = ARGV[1], tonumber(ARGV[2]), ARGV[3]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local keep = 60000 + 2 * lease

-- This first write also lets the script go on in a Redis that is full.
redis.call('PEXPIRE', state, keep)
if redis.pcall('HGET', state, 'server') ~= server or type(redis.pcall('XLEN', log)) ~= 'number' then
  redis.call('DEL', state, log)
  redis.call('HSET', state, 'server', server, 'epoch', nonce .. now, 'head', 0, 'quiet', now + lease)
  redis.call('PEXPIRE', state, keep)
end

local fields, holders = {}, {}
local all = redis.call('HGETALL', state)
for i = 1, #all, 2 do
  local name, value = all[i], all[i + 1]
  if not string.find(name, '^instance:') then
    fields[name] = value
  elseif tonumber(value) > now then
    holders[name] = tonumber(value)
  else
    redis.call('HDEL', state, name)
  end
end
`

func (l *writeLog) stateKey() string { return l.prefix + "state" }

// run runs a script that opens with epochLua.
func (l *writeLog) run(ctx context.Context, script *redis.Script, nonce string, args ...any) ([]string, error) {
	args = append([]any{l.id, l.lease.Milliseconds(), nonce}, args...)
	return script.Run(ctx, l.redis, []string{l.stateKey(), l.prefix + "log"}, args...).StringSlice()
}

// number reads an integer that one of the scripts wrote.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
