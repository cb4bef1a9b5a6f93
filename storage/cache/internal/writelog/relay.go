package writelog

import (
	"context"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/link"
)

var relayScript = script("relay.lua")

// Progress is how far the feed of the origin's commits has been relayed.
type Progress struct {
	// FeedPosition is the feed's own position. It is empty in a new epoch.
	FeedPosition string
	// Head is a position in the log that covers all changes up to FeedPosition.
	Head Position
	// Millis is a time by the log's clock that had passed before the feed was read.
	Millis int64
	// Batch is how many keys and tags the last read reported. It is not recorded.
	Batch int
}

// PollEvery is the time from the start of that read to the start of the next. It
// grows from 20 to 40 ms with the batch, because an origin that is this busy with
// writes is slowed less by a few large reads than by many small ones.
func (p Progress) PollEvery() time.Duration {
	return 20*time.Millisecond + time.Duration(min(p.Batch, 200))*100*time.Microsecond
}

// Relay records done, unless it is the zero value, and returns the progress from
// which to go on, with the present time. If term is not zero it also tries to
// become the fleet's relay for that long. Any instance may relay at any time:
// the election only spares the origin.
func (l *Log) Relay(ctx context.Context, done Progress, term time.Duration) (next Progress, elected bool, err error) {
	call := link.Call{
		Keys: []string{l.stateKey},
		Args: []any{&l.id, l.unknownLeaseMillis(), l.config.Keep.Milliseconds(), term.Milliseconds(), formatEpoch(done.Head.Epoch), done.FeedPosition, done.Millis, done.Head.Number},
	}
	if err := l.config.Link.Run(ctx, relayScript, &call); err != nil {
		return next, false, err
	}
	reply := texts(call.Reply)
	head := Position{parseEpoch(reply[0]), parseNumber(reply[3])}
	return Progress{FeedPosition: reply[2], Head: head, Millis: call.Server.Millis}, reply[1] != "", nil
}

// FeedLag is how far the relay was behind at the last renewal.
func (l *Log) FeedLag() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reading.answered == 0 {
		return clock.Never
	}
	return l.lease.feedLag
}
