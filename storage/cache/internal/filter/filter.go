// Package filter keeps a Bloom filter of the origin's keys in Redis.
//
// The filter records its own size, and callers send hashes instead of bit
// positions, so instances that were given different capacities share one filter.
// Whenever it may lack a key it is not used. state.lua describes the Redis keys.
package filter

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"time"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/stampede/stampede/storage/cache/internal/link"
)

//go:embed *.lua
var lua embed.FS

var script = link.Scripts(lua, "state.lua")

var (
	testScript    = script("test.lua")
	addScript     = script("add.lua")
	discardScript = script("discard.lua")
)

const (
	falsePositives = 0.005
	// These two are also in state.lua. Eight hashes suit that share of false positives.
	headerSize, hashes = 48, 8
	// maxBits is what one Redis string can hold.
	maxBits = 1<<32 - 8*(headerSize+1)
	// addBatch keeps one script from blocking Redis for more than a few milliseconds.
	addBatch = 500
)

// Filter is one instance's handle on a fleet's filter.
type Filter struct {
	link *link.Link
	keys []string
	bits uint64 // in a filter that this instance builds
}

// New returns a handle. It asks no server.
func New(l *link.Link, prefix string, capacity uint) *Filter {
	bits, _ := bloom.EstimateParameters(max(capacity, 1), falsePositives)
	key := prefix + "{bloom}"
	return &Filter{link: l, keys: []string{key, key + ":pending"}, bits: min(uint64(bits), maxBits)}
}

// hash is the two numbers from which all of a key's positions follow. They have
// 48 bits, so that Lua computes with them exactly.
type hash struct{ first, second uint64 }

const hashFormat = "%d,%d"

func hashOf(key string) hash {
	numbers := bloom.Locations([]byte(key), 2)
	return hash{numbers[0] >> 16, numbers[1] >> 16}
}

// Answer is what the filter says of a key.
type Answer string

// The words are those that test.lua replies with.
const (
	// Absent means that the origin surely lacks the key.
	Absent Answer = "absent"
	// Missing means that there is no filter, and that it is time to build one.
	Missing Answer = "missing"
)

// Test asks about a key. Any answer but Absent lets it pass.
func (f *Filter) Test(ctx context.Context, key string) (Answer, error) {
	h := hashOf(key)
	call := link.Call{Keys: f.keys, Args: []any{h.first, h.second}}
	if err := f.link.Run(ctx, testScript, &call); err != nil {
		return "", err
	}
	return Answer(call.Text()), nil
}

// Add lets keys pass. If they are yet to be created, within is how long that may
// take, and a build that begins in that time includes them. Otherwise it is zero.
func (f *Filter) Add(ctx context.Context, keys []string, within time.Duration) error {
	for some := range slices.Chunk(keys, addBatch) {
		var text []byte
		for _, key := range some {
			h := hashOf(key)
			text = fmt.Appendf(text, hashFormat+" ", h.first, h.second)
		}
		if err := f.link.Run(ctx, addScript, &link.Call{Keys: f.keys, Args: []any{text, within.Milliseconds()}}); err != nil {
			return err
		}
	}
	return nil
}

// Discard lets every key pass until a build that begins after this call has ended.
func (f *Filter) Discard(ctx context.Context) error {
	return f.link.Run(ctx, discardScript, &link.Call{Keys: f.keys[:1]})
}
