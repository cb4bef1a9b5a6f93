package cache

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Each instance has a pub/sub channel, its inbox, for three kinds of message:
//
//	wrote EPOCH NUMBER WRITER NONCE KEY    a notice, as in the log
//	dropped NONCE EPOCH INSTANCE           a confirmation, to the writer
//	alive                                  a heartbeat, from its own renewal
//
// Pub/sub loses messages, so the inbox only makes writes quick. A lost notice
// comes with the next renewal, and for a lost confirmation the writer waits out
// the lease.
const (
	noticeMark       = "wrote "
	confirmationMark = "dropped "
	heartbeat        = "alive"
	silentLeases     = 3
)

// confirmScript counts only on the server, and in the epoch, that logged the write.
var confirmScript = redis.NewScript(serverLua + `
local state = redis.call('HMGET', KEYS[1], 'server', 'epoch')
if state[1] ~= server or state[2] ~= ARGV[1] then return 0 end
return redis.call('PUBLISH', ARGV[2], ARGV[3])`)

// listen reads the inbox until ctx ends.
func (l *writeLog) listen(ctx context.Context) {
	for again := true; again; again = sleep(ctx, retryPause) {
		l.readInbox(ctx)
	}
}

// readInbox returns if the heartbeats stop: a connection can die without a word.
func (l *writeLog) readInbox(ctx context.Context) {
	inbox := l.redis.Subscribe(ctx, l.prefix+l.id)
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	context.AfterFunc(ctx, func() { _ = inbox.Close() })
	silence := time.AfterFunc(silentLeases*l.lease, giveUp)
	defer silence.Stop()

	for message := range inbox.Channel() {
		silence.Reset(silentLeases * l.lease)
		if confirmation, ok := strings.CutPrefix(message.Payload, confirmationMark); ok {
			nonce, from, _ := strings.Cut(confirmation, " ")
			l.confirmed(nonce, from)
		} else if message.Payload != heartbeat {
			l.apply(ctx, message.Payload, true)
		}
	}
}

// apply drops the key that a notice names, and tells the writer if it may be waiting.
func (l *writeLog) apply(ctx context.Context, notice string, awaited bool) {
	words := strings.SplitN(strings.TrimPrefix(notice, noticeMark), " ", 5)
	if len(words) < 5 {
		l.memory.forgetAll() // damaged: any key may have been meant
		return
	}
	write, writer, nonce, key := position{words[0], number(words[1])}, words[2], words[3], words[4]
	if l.hasHeard(write) {
		return
	}
	l.memory.forget(key)
	l.hear(write)
	if awaited && writer != l.id {
		l.tasks.start(ctx, func(ctx context.Context) {
			confirmScript.Run(ctx, l.redis, []string{l.stateKey()},
				write.epoch, l.prefix+writer, confirmationMark+nonce+" "+write.epoch+" "+l.id)
		})
	}
}

// hear records that a write has been applied, so that the renewal does not drop
// the new value too.
func (l *writeLog) hear(write position) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.tasks.stopped.Load() { // or no renewal would ever remove it
		l.heard[write] = true
	}
}

func (l *writeLog) hasHeard(write position) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.heard[write]
}

// forgetHeard is always safe: at worst a key is dropped twice.
func (l *writeLog) forgetHeard(which func(position) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.heard, func(p position, _ bool) bool { return which(p) })
}
