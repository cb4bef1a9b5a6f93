package fence

import (
	"context"
	"strings"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/link"
)

var watchScript = script("watch.lua")

// AnyHold stands in for a lease, to watch a key until no writer holds it.
const AnyHold Lease = "H"

// mailboxTTL is how long a mailbox outlives the last reader who waited at it.
const mailboxTTL = 2 * time.Second

// Mail is the result of a load that was not stored. It is current for every
// reader who saw the load's lease alive, even if a write then revoked it.
type Mail struct {
	Lease  Lease
	Failed bool
	// Data is nil if the load failed, or was made by another build.
	Data []byte
}

// Watch waits, for no longer than limit, until a lease has ended. It returns
// the key's latest mail, which may be from another lease or be empty.
func (f *Fence) Watch(ctx context.Context, key Key, lease Lease, limit time.Duration) (Mail, error) {
	for began := clock.Now(); ; {
		call := link.Call{Keys: []string{key.guard, key.mailbox()}, Args: []any{string(lease), mailboxTTL.Milliseconds()}}
		if err := f.Link.Run(ctx, watchScript, &call); err != nil {
			return Mail{}, err
		}
		if mailbox, ended := strings.CutPrefix(call.Text(), "M"); ended {
			return f.parseMail(mailbox), nil
		}
		if clock.Now()-began >= limit || !clock.Sleep(ctx, clock.PollPause(began)) {
			return Mail{}, ctx.Err()
		}
	}
}

func (f *Fence) parseMail(mailbox string) Mail {
	lease, rest, _ := strings.Cut(mailbox, " ")
	build, data, _ := strings.Cut(rest, " ")
	mail := Mail{Lease: Lease(lease), Failed: build == "failed"}
	if build == f.Build {
		mail.Data = []byte(data)
	}
	return mail
}
