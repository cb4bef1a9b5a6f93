package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// appendScript logs a write, and sends its notice to every other holder of a
// read lease. It returns the epoch, the write's number, the milliseconds until
// leases from before this epoch have surely ended, and then each of those
// holders with the milliseconds that its lease has left.
var appendScript = redis.NewScript(epochLua + `
local key, inboxes, length = ARGV[4], ARGV[5], ARGV[6]
local head = redis.call('HINCRBY', state, 'head', 1)
local notice = '` + noticeMark + `' .. table.concat({fields.epoch, head, me, nonce, key}, ' ')
redis.call('XADD', log, 'MAXLEN', '~', length, head .. '-0', 'notice', notice)
redis.call('PEXPIRE', log, keep)

local reply = {fields.epoch, tostring(head), tostring(math.max(fields.quiet - now, 0))}
for id, ends in pairs(holders) do
  if id ~= me then
    redis.pcall('PUBLISH', inboxes .. id, notice)
    reply[#reply + 1] = id
    reply[#reply + 1] = tostring(ends - now)
  end
end
return reply`)

var epochScript = redis.NewScript(epochLua + `return {fields.epoch}`)

var errUnheard = errors.New("an instance did not confirm it: it is down, or this Redis user may not use pub/sub channels")

// announce logs a write to key, which this instance has already dropped, and
// returns once no other can answer with an older copy. It reports false if the
// epoch ended meanwhile, in which case the write must be announced again.
func (l *writeLog) announce(ctx context.Context, key string) (heard bool, err error) {
	nonce := rand.Text()
	receipt := l.openReceipt(nonce) // first: a confirmation can overtake the reply
	defer l.closeReceipt(nonce)
	reply, err := l.run(ctx, appendScript, nonce, key, l.prefix, logLength)
	if err != nil {
		return false, err
	}
	logged, epoch := time.Now(), reply[0]
	l.hear(position{epoch, number(reply[1])})

	if unknownLeases := milliseconds(reply[2]); unknownLeases > 0 && !sleep(ctx, unknownLeases) {
		return false, ctx.Err()
	}
	everyoneConfirmed := true
	for holder := range slices.Chunk(reply[3:], 2) {
		if !l.awaitConfirmation(ctx, receipt, epoch+" "+holder[0], logged.Add(milliseconds(holder[1]))) {
			everyoneConfirmed = false
		}
	}
	if everyoneConfirmed {
		return true, nil
	}
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	l.warn("a write waited out a read lease", errUnheard)
	// A silent instance may have moved to a new master, and hold a lease there.
	reply, err = l.run(ctx, epochScript, nonce)
	return err == nil && reply[0] == epoch, err
}

func milliseconds(text string) time.Duration { return time.Duration(number(text)) * time.Millisecond }

// receipt collects the confirmations of one write. writeLog.mu guards it.
type receipt struct {
	from    map[string]bool
	arrived chan struct{}
}

// awaitConfirmation reports false if ctx or the holder's lease ended first.
func (l *writeLog) awaitConfirmation(ctx context.Context, r *receipt, holder string, leaseEnds time.Time) bool {
	ctx, cancel := context.WithDeadline(ctx, leaseEnds)
	defer cancel()
	for {
		l.mu.Lock()
		confirmed := r.from[holder]
		l.mu.Unlock()
		if confirmed || ctx.Err() != nil {
			return confirmed
		}
		select {
		case <-r.arrived:
		case <-ctx.Done():
		}
	}
}

func (l *writeLog) confirmed(nonce, holder string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.receipts[nonce]; r != nil {
		r.from[holder] = true
		select {
		case r.arrived <- struct{}{}:
		default: // the writer has yet to see the last signal
		}
	}
}

func (l *writeLog) openReceipt(nonce string) *receipt {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.receipts[nonce] = &receipt{from: map[string]bool{}, arrived: make(chan struct{}, 1)}
	return l.receipts[nonce]
}

func (l *writeLog) closeReceipt(nonce string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.receipts, nonce)
}
