package filter

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/link"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

var (
	beginScript  = script("begin.lua")
	finishScript = script("finish.lua")
)

const (
	buildTimeout = time.Minute
	lifetime     = 10 * time.Minute
	// A server that has just started, or lost its data, may not know of a writer
	// who is about to commit. A filter that is built in that time is soon replaced.
	warmUp = time.Minute
	// After a build the next one waits ten times as long as it took, and at least
	// minPause. So listing keys takes a bounded share of the origin's time.
	minPause = 2 * time.Second
)

// Build fills the filter, unless it is there or another instance is building it.
// Unless eager is set, it also respects the pause after the last build.
func (f *Filter) Build(ctx context.Context, list func(context.Context) ([]string, error), eager bool) error {
	ctx, cancel := context.WithTimeout(ctx, buildTimeout)
	defer cancel()
	token := link.Nonce()
	heard, mine, err := f.begin(ctx, token, eager)
	if err != nil || !mine {
		return err
	}
	began, life := clock.Now(), lifetime
	if heard < warmUp {
		life = warmUp
	}
	bitmap, err := f.collect(ctx, list)
	pause := max(10*(clock.Now()-began), minPause)
	return cmp.Or(err, f.link.Run(context.WithoutCancel(ctx), finishScript, &link.Call{
		Keys: []string{f.keys[0], f.keys[1], f.keys[0] + ":listed"},
		Args: []any{token, bitmap, life.Milliseconds(), pause.Milliseconds()},
	}))
}

// begin waits for a server that has just replaced another, since writers may
// still be telling the old one of their keys.
func (f *Filter) begin(ctx context.Context, token string, eager bool) (heard time.Duration, mine bool, err error) {
	for began := clock.Now(); ; {
		call := link.Call{Keys: f.keys, Args: []any{token, f.bits, buildTimeout.Milliseconds(), eager}}
		if err := f.link.Run(ctx, beginScript, &call); err != nil {
			return 0, false, err
		}
		if call.Text() != "settling" {
			millis, mine := call.Reply.(int64)
			return time.Duration(millis) * time.Millisecond, mine, nil
		}
		if !clock.Sleep(ctx, clock.PollPause(began)) {
			return 0, false, ctx.Err()
		}
	}
}

// collect returns the bits of the keys that writers are about to create, and of
// those that exist. In that order it misses none that moves from the first to the second.
func (f *Filter) collect(ctx context.Context, list func(context.Context) ([]string, error)) ([]byte, error) {
	bitmap := make([]byte, headerSize+f.bits/8+1)
	set := func(h hash) {
		for n := range uint64(hashes) {
			bit := 8*headerSize + (h.first+n*h.second)%f.bits
			bitmap[bit/8] |= 0x80 >> (bit % 8)
		}
	}
	pending := f.link.Client().ZScan(ctx, f.keys[1], 0, "*,*", 1000).Iterator()
	for member := range pending.Vals(ctx) {
		var h hash
		if _, err := fmt.Sscanf(member, hashFormat, &h.first, &h.second); err == nil { // Every other value is a score.
			set(h)
		}
	}
	if err := pending.Err(); err != nil {
		return nil, err
	}
	existing, err := tasks.Guarded(ctx, buildTimeout, list)
	if err != nil {
		return nil, fmt.Errorf("list the keys for the Bloom filter: %w", err)
	}
	for _, key := range existing {
		set(hashOf(key))
	}
	return bitmap, nil
}
