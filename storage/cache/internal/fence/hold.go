package fence

import (
	"context"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/link"
)

var holdScript = script("hold.lua")

// Hold is one writer's claim on some keys. Several writers may hold one key.
// It is not safe for concurrent use.
type Hold struct {
	fence *Fence
	keys  []string
	token string
	// servers names, for each key, the server that last took the hold.
	servers []string
}

// NewHold prepares a hold. Set takes it.
func (f *Fence) NewHold(keys []string) *Hold {
	return &Hold{fence: f, keys: keys, token: link.Nonce(), servers: make([]string, len(keys))}
}

// Set removes the keys' values, revokes their fill leases, and makes the hold
// last for ttl from now. A ttl of zero releases it.
//
// It reports whether the hold has been in place on the same servers since the
// last Set. If not, a reader may have cached a value in between.
//
// A hold that is new to a settling server does not reach the readers who still
// use the old master, so Set then waits until they have left it.
func (h *Hold) Set(ctx context.Context, ttl time.Duration) (unbroken bool, err error) {
	// The calls are made a part at a time, so that memory does not grow with a large import.
	const part = 4000
	unbroken, settling := true, false
	args := []any{h.token, ttl.Milliseconds()}
	for first := 0; first < len(h.keys); first += part {
		calls := make([]*link.Call, min(part, len(h.keys)-first))
		for i := range calls {
			key := h.fence.Key(h.keys[first+i])
			calls[i] = &link.Call{Keys: []string{key.value, key.guard}, Args: args}
		}
		if err := h.fence.Link.Run(ctx, holdScript, calls...); err != nil {
			clear(h.servers) // Some calls may have taken the hold anew, and hidden a gap.
			return false, err
		}
		for i, call := range calls {
			unbroken = unbroken && call.Reply == int64(1) && call.Server.Name == h.servers[first+i]
			h.servers[first+i] = call.Server.Name
			settling = settling || call.Server.Settling
		}
	}
	if settling && !unbroken && !clock.Sleep(ctx, h.fence.Overlap) {
		clear(h.servers)
		return false, ctx.Err()
	}
	return unbroken, nil
}

// Remove deletes the keys' values and revokes their fill leases.
func (f *Fence) Remove(ctx context.Context, keys []string) error {
	_, err := f.NewHold(keys).Set(ctx, 0)
	return err
}
