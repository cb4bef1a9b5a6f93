// Package writelog tells every instance of a fleet about every write, so that
// each can answer from its own memory.
//
// An instance uses its memory only while it holds a read lease, which it keeps
// renewing. A renewal also returns the writes that it has missed. A writer logs
// a notice, and waits until each holder of a lease has confirmed it or has run
// out of lease. So take any write and any instance:
//
//  1. If the instance renewed after the write was logged, that renewal returned
//     the notice, and the instance applied it before it used the new lease.
//  2. If it renewed before, the writer saw its lease and waited for it. The
//     instance counts its lease from before it asked, so the lease ends for it
//     no later than it does for the writer.
//
// Either way, when the wait is over the instance has dropped the key, or has no lease.
package writelog

import (
	"context"
	"embed"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/batch"
	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/link"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

//go:embed *.lua
var lua embed.FS

func script(name string) *link.Script {
	s := link.Scripts(lua, "state.lua")(name)
	s.Urgent = true
	return s
}

const (
	// DefaultLease is also what an instance assumes of the others until it has heard from them.
	DefaultLease = time.Second
	// MinLease keeps the allowance for drift above the scripts' rounding to milliseconds.
	MinLease = 50 * time.Millisecond
	// logLength is about how many keys the log remembers.
	logLength = 50_000
)

// lessDrift is the least that Redis's clock advances while this one advances by
// d, and the other way round.
func lessDrift(d time.Duration) time.Duration { return d - d/20 }

// Config describes one instance.
type Config struct {
	Link *link.Link
	// Prefix begins the names of the fleet's keys and channels.
	Prefix string
	Lease  time.Duration
	// Keep is how long the log outlives the last instance. Shared values count
	// only in the epoch in which they were loaded.
	Keep time.Duration
	// MaxLag is zero unless the fleet follows a feed of the origin's commits.
	MaxLag time.Duration
	// Timeout bounds the wait for confirmations.
	Timeout time.Duration
	Memory  Memory
	Tasks   *tasks.Group
	Warn    func(what string, err error)
}

// Memory is what the log keeps current.
type Memory interface {
	Forget(key string)
	ForgetAll()
}

// Log is one instance's handle on the fleet's log.
type Log struct {
	// These are all that a hit reads.
	trustedUntil atomic.Int64 // a clock.Instant: the earlier of leaseEnds and feedCurrentUntil
	tagVersion   atomic.Uint64

	config   Config
	id       string
	stateKey string

	leaseEnds, feedCurrentUntil atomic.Int64 // each a clock.Instant
	longestLease                atomic.Int64 // in the fleet, as a time.Duration; zero until the first renewal
	tags                        atomic.Pointer[tagTable]

	renewals      batch.Queue[*renewal]
	announcements batch.Queue[*announcement]
	inbox         inbox

	mu      sync.Mutex
	applied Position // every notice up to here has been applied
	reading timeReading
	lease   leaseState
}

// Position is a place in the log. Numbers from different epochs do not compare.
type Position struct {
	Epoch  uint64
	Number int64
}

// Covers reports whether p is at or after other.
func (p Position) Covers(other Position) bool {
	return p.Epoch == other.Epoch && p.Number >= other.Number
}

// Start joins the fleet. It does not wait for Redis.
func Start(config Config) *Log {
	l := &Log{
		config:   config,
		id:       "instance:" + link.Nonce(),
		stateKey: config.Prefix + "{" + config.Prefix + "}:state",
	}
	l.tags.Store(&tagTable{})
	l.tagVersion.Store(1)
	l.renewals.Send, l.renewals.OneAtATime = l.sendRenewal, true
	l.announcements.Send = l.sendAnnouncements
	if config.MaxLag == 0 {
		l.feedCurrentUntil.Store(int64(clock.Never))
	}
	l.openInbox()
	config.Tasks.Start(context.Background(), l.keepLease)
	return l
}

// Leave hands the read lease back, so that no writer waits for it. The tasks
// must have stopped. If it fails, the lease runs out by itself.
func (l *Log) Leave(ctx context.Context) {
	// A renewal that is under way would take the lease again. This one waits for
	// it, and sends nothing itself because the tasks have stopped.
	_ = l.Renew(ctx)
	l.setLeaseEnd(0)
	l.config.Link.Client().HDel(ctx, l.stateKey, l.id)
	l.inbox.close()
}

// unknownLeaseMillis is how long a lease from a lost epoch may last.
func (l *Log) unknownLeaseMillis() int64 {
	longest := time.Duration(l.longestLease.Load())
	if longest == 0 {
		longest = DefaultLease
	}
	return max(longest, l.config.Lease).Milliseconds()
}

// The scripts write numbers in decimal, and epochs as 16 hexadecimal digits.

func parseNumber(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func parseEpoch(text string) uint64 {
	epoch, _ := strconv.ParseUint(text, 16, 64)
	return epoch
}

func formatEpoch(epoch uint64) string {
	digits := strconv.FormatUint(epoch, 16)
	return "0000000000000000"[len(digits):] + digits
}

// texts returns the strings of a reply, which may be one string or a list.
func texts(reply any) (all []string) {
	list, isList := reply.([]any)
	if !isList {
		list = []any{reply}
	}
	for _, item := range list {
		text, _ := item.(string)
		all = append(all, text)
	}
	return all
}
