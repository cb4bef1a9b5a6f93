package cache

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

// appendScript logs a write. It returns the epoch, the write's number, the
// milliseconds until leases from before this epoch have surely ended, and those
// until the leases that other instances hold now will have.
var appendScript = redis.NewScript(epochLua + `
head = redis.call('HINCRBY', state, 'head', 1)
redis.call('XADD', log, 'MAXLEN', '~', 10000, head .. '-0', 'key', ARGV[4])
redis.call('PEXPIRE', log, keep)

local last = now
for id, holder in pairs(holders) do
  if id ~= me then last = math.max(last, holder.ends) end
end
return {epoch, tostring(head), tostring(math.max(fields.quiet - now, 0)), tostring(last - now)}`)

var epochScript = redis.NewScript(epochLua + `return {epoch}`)

// announce logs a write to key, and returns once no other instance can answer
// with an older copy. It reports false if the epoch ended meanwhile, in which
// case the write must be announced again.
func (l *writeLog) announce(ctx context.Context, key string) (heard bool, err error) {
	reply, err := l.run(ctx, appendScript, key)
	if err != nil {
		return false, err
	}
	write := position{reply[0], number(reply[1])}
	unknownLeases := time.Duration(number(reply[2])) * time.Millisecond
	knownLeases := time.Duration(number(reply[3])) * time.Millisecond

	runOut := time.NewTimer(knownLeases)
	defer runOut.Stop()
	if unknownLeases > 0 && !sleep(ctx, unknownLeases) {
		return false, ctx.Err()
	}
	if knownLeases == 0 {
		return true, nil
	}
	for {
		settled, moved := l.settledSoFar()
		if settled.epoch == write.epoch && settled.number >= write.number {
			return true, nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return false, ctx.Err()
		case <-runOut.C:
			// The silent instance may have moved to a new master, and hold a lease there.
			reply, err := l.run(ctx, epochScript)
			return err == nil && reply[0] == write.epoch, err
		}
	}
}

// settle wakes the writers when more of the log has been applied everywhere.
func (l *writeLog) settle(p position) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p != l.settled {
		l.settled = p
		close(l.moved)
		l.moved = make(chan struct{})
	}
}

func (l *writeLog) settledSoFar() (settled position, moved <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.settled, l.moved
}
