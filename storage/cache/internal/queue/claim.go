package queue

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/link"
)

var (
	claimScript  = script("claim.lua")
	renewScript  = script("renew.lua")
	reportScript = script("report.lua")
)

// pageSize is the most writes in one claim.
const pageSize = 200

// Claim gives one flusher some writes to save. It must report on each of them.
type Claim struct {
	Writes []Write
	// Again means that each of the writes has been claimed before.
	Again bool

	queue   *Queue
	token   string
	expires atomic.Int64 // a clock.Instant
}

// Claims yields the writes that are due now, a page at a time. New writes come
// first, so that those which keep failing cannot hold them up.
func (q *Queue) Claims(ctx context.Context) iter.Seq2[*Claim, error] {
	return func(yield func(*Claim, error) bool) {
		status, err := q.Beat(ctx, false)
		if err == nil && status.Empty {
			return
		}
		if err == nil {
			err = q.adoptLegacy(ctx)
		}
		if err == nil {
			status, err = q.Beat(ctx, false) // The writes that were just adopted are due too.
		}
		for _, again := range []bool{false, true} {
			for skip, more := int64(0), true; more && err == nil; {
				var claim *Claim
				claim, more, err = q.claim(ctx, status.clock, again, &skip)
				if err == nil && len(claim.Writes) > 0 && !yield(claim, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// claim takes one page. It adds the writes that it left to other builds to skip.
func (q *Queue) claim(ctx context.Context, asOf int64, again bool, skip *int64) (c *Claim, more bool, err error) {
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	c = &Claim{queue: q, token: link.Nonce(), Again: again}
	c.expires.Store(int64(clock.Now() + q.settings.TTL))
	// A claim that was granted must reach its holder.
	reply, err := q.run(context.WithoutCancel(ctx), claimScript, c.token, q.settings.Build, asOf, again, *skip, pageSize,
		q.settings.TTL.Milliseconds(), q.settings.Landing.Milliseconds())
	if err != nil {
		return nil, false, err
	}
	*skip += integer(reply[1])
	for w := range slices.Chunk(reply[2:], 4) {
		c.Writes = append(c.Writes, Write{Key: w[0], Stamp: Stamp(integer(w[1])), Build: w[2], Data: []byte(w[3])})
	}
	return c, reply[0] != "0", nil
}

// Held reports whether the flusher may still begin a save.
func (c *Claim) Held() bool { return int64(clock.Now()) < c.expires.Load() }

// Renew makes the claim last for another TTL, unless some key has been taken over.
func (c *Claim) Renew(ctx context.Context) error {
	q, began := c.queue, clock.Now()
	calls := make([]*link.Call, len(c.Writes))
	for i, w := range c.Writes {
		calls[i] = &link.Call{Keys: q.keys, Args: []any{w.Key, c.token, q.settings.TTL.Milliseconds(), q.settings.Landing.Milliseconds()}}
	}
	if err := q.link.Run(ctx, renewScript, calls...); err != nil {
		return err
	}
	if !slices.ContainsFunc(calls, func(call *link.Call) bool { return call.Reply == int64(0) }) {
		c.expires.Store(int64(began + q.settings.TTL))
	}
	return nil
}

// Result is what became of a claimed write.
type Result string

// The words are those that report.lua knows.
const (
	// Untried means that the write was not sent to the origin.
	Untried Result = "untried"
	// Saved means that the origin has it.
	Saved Result = "saved"
	// Failed means that the next flush should try again.
	Failed Result = "failed"
	// Aside means that it cannot be saved. It is kept and seldom tried, and reads pass it by.
	Aside Result = "aside"
	// Dropped means that it cannot be saved, and that the program has taken it back.
	Dropped Result = "dropped"
)

// Report says what became of one write. Sending it twice does no harm.
type Report struct {
	Claim  *Claim
	Key    string
	Result Result
	// Linger is how long from now a save that failed may still take effect.
	Linger time.Duration
	// Running means that the save has not returned. Another report must follow when it does.
	Running bool
}

// Report ends the claims on some writes.
func (q *Queue) Report(ctx context.Context, reports []Report) error {
	calls := make([]*link.Call, len(reports))
	for i, r := range reports {
		calls[i] = &link.Call{Keys: q.keys, Args: []any{r.Key, r.Claim.token, string(r.Result), r.Linger.Milliseconds(), r.Running}}
	}
	return q.link.Run(ctx, reportScript, calls...)
}
