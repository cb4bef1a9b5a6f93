package fence

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache/internal/link"
)

var (
	lookScript    = script("look.lua")
	fillScript    = script("fill.lua")
	abandonScript = script("abandon.lua")
	extendScript  = script("extend.lua")
	versionScript = script("version.lua")
)

func init() { versionScript.Idempotent = true }

// State is what a reader finds.
type State byte

// The letters are those that the scripts reply with.
const (
	// Cached means that there is a value.
	Cached State = 'C'
	// Granted means that this reader now has the fill lease, and must end it.
	Granted State = 'G'
	// Taken means that another reader has the fill lease.
	Taken State = 'T'
	// Held means that the key is being written.
	Held State = 'H'
	// BackingOff means that the last load failed a moment ago.
	BackingOff State = 'B'
	// Settling means that the server has just replaced another, and stores nothing yet.
	Settling State = 'S'
	// Full means that nobody is writing the key, but Redis has no room for a lease.
	Full State = 'F'
)

// Lease names one fill lease of a key.
type Lease string

// Found is the answer to a reader.
type Found struct {
	State State
	// Data is set if the state is Cached.
	Data []byte
	// Partial means that Data is only the beginning of the value, because the
	// rest changed while it was read, or is damaged.
	Partial bool
	// Lease is set if the state is Granted or Taken.
	Lease Lease
}

// A value of up to maxInline bytes passes through Lua. For a larger one it is
// quicker to pass only its head, and to fetch the whole with a second command.
const (
	maxInline  = 16 << 10
	headSize   = 64
	inlineMark = 'I'
	headMark   = 'H'
)

// Look returns the value, unless it begins with unwanted, which may be empty
// and is at most 64 bytes long. Failing that it tries to take the fill lease.
// It does so during a back-off too, unless respectBackoff is set.
func (f *Fence) Look(ctx context.Context, key Key, unwanted []byte, leaseTTL time.Duration, respectBackoff bool) (Found, error) {
	ctx = context.WithoutCancel(ctx) // A lease that was granted must reach its holder.
	call := link.Call{Keys: []string{key.value, key.guard}, Args: []any{&f.Build, string(unwanted), leaseTTL.Milliseconds(), respectBackoff}}
	if err := f.Link.Run(ctx, lookScript, &call); err != nil {
		return Found{}, err
	}
	state, rest := State(call.Text()[0]), call.Text()[1:]
	switch {
	case state != Cached:
		return Found{State: state, Lease: Lease(rest)}, nil
	case rest[0] == headMark:
		return f.readWhole(ctx, key, []byte(rest[1:]))
	}
	return Found{State: Cached, Data: []byte(rest[1:])}, nil
}

// readWhole fetches a value that was too large to pass through Lua.
func (f *Fence) readWhole(ctx context.Context, key Key, head []byte) (Found, error) {
	// In a pipeline the command passes by any client-side cache.
	pipe := link.ClientFor(f.Link.Client(), key.value).Pipeline()
	whole := pipe.HGet(ctx, key.value, f.Build+":whole")
	if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
		return Found{}, err
	}
	data, _ := whole.Bytes()
	if !bytes.HasPrefix(data, head) {
		return Found{State: Cached, Data: head, Partial: true}, nil
	}
	return Found{State: Cached, Data: data}, nil
}

// Fill ends a lease, and stores data for ttl unless a write has revoked the
// lease. With a ttl of zero it only removes the older value. Either way, the
// readers who waited for this lease can get data.
func (f *Fence) Fill(ctx context.Context, key Key, lease Lease, data []byte, ttl time.Duration) error {
	var head, whole []byte
	if len(data) > maxInline {
		head, whole = append([]byte{headMark}, data[:headSize]...), data
	} else {
		head = append([]byte{inlineMark}, data...)
	}
	return f.Link.Run(ctx, fillScript, &link.Call{
		Keys: []string{key.value, key.guard, key.mailbox()},
		Args: []any{string(lease), &f.Build, head, whole, ttl.Milliseconds()},
	})
}

// Abandon ends a lease with nothing to store. For the time of backoff, readers who
// can do without a load are told not to try.
func (f *Fence) Abandon(ctx context.Context, key Key, lease Lease, backoff time.Duration, loadFailed bool) error {
	return f.Link.Run(ctx, abandonScript, &link.Call{Keys: []string{key.guard, key.mailbox()}, Args: []any{string(lease), backoff.Milliseconds(), loadFailed}})
}

// Extend makes a lease last for another ttl, if it is still alive.
func (f *Fence) Extend(ctx context.Context, key Key, lease Lease, ttl time.Duration) error {
	return f.Link.Run(ctx, extendScript, &link.Call{Keys: []string{key.guard}, Args: []any{string(lease), ttl.Milliseconds()}})
}

// Version serves a cache whose values live outside Redis. There a lease is
// never filled, but names the key's version until a write revokes it or nobody
// has read it for ttl. The state is Granted if this call began a version, and
// Taken, with the version as the lease, if there was one.
func (f *Fence) Version(ctx context.Context, key Key, ttl time.Duration) (Found, error) {
	call := link.Call{Keys: []string{key.guard}, Args: []any{ttl.Milliseconds()}}
	if err := f.Link.Run(ctx, versionScript, &call); err != nil {
		return Found{}, err
	}
	found := Found{State: State(call.Text()[0]), Lease: Lease(call.Text()[1:])}
	if found.State == Granted && call.Repeated {
		found.State = Taken
	}
	return found, nil
}
