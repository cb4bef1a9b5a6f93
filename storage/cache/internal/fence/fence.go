// Package fence keeps loads and writes of a key apart in Redis, so that a value
// which a write has replaced is never stored.
//
// A reader needs a fill lease to store a value. A writer takes a hold before it
// commits, which removes the value and revokes the fill lease, and no new lease
// is granted until the hold is gone. Whenever the writer dies, then, Redis has
// no old value and no load under way can store one. guard.lua describes the keys.
package fence

import (
	"context"
	"embed"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache/internal/link"
	"github.com/stampede/stampede/storage/cache/masters"
)

//go:embed *.lua
var lua embed.FS

var script = link.Scripts(lua, "guard.lua")

// Fence works on the keys of one cache.
type Fence struct {
	Link *link.Link
	// Prefix begins every Redis key.
	Prefix string
	// Build names the encoding of this program's values. Programs that differ in
	// it share leases and holds, but never each other's bytes.
	Build string
	// Overlap is how long after a failover an instance may still use the old master.
	Overlap time.Duration
}

// Key is a cache key's place in Redis.
type Key struct{ value, guard string }

const (
	keyOpening    = "{0:" // The braces put a cache key's Redis keys in one cluster slot.
	keyClosing    = "}"
	guardSuffix   = ":guard"
	mailboxSuffix = ":mailbox"
)

// Key finds the Redis keys of a cache key.
func (f *Fence) Key(key string) Key {
	guard := f.Prefix + keyOpening + key + keyClosing + guardSuffix
	return Key{value: guard[:len(guard)-len(guardSuffix)], guard: guard}
}

func (k Key) mailbox() string { return k.value + mailboxSuffix }

var globSpecials = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// Scan passes visit every cache key that has something in Redis under prefix,
// a page at a time and perhaps concurrently. A key may come more than once.
func Scan(ctx context.Context, l *link.Link, prefix string, visit func(keys []string) error) error {
	return masters.Each(ctx, l.Client(), func(ctx context.Context, server redis.UniversalClient) error {
		for cursor := uint64(0); ; {
			names, next, err := server.Scan(ctx, cursor, globSpecials.Replace(prefix)+"{*:*", 1000).Result()
			if err != nil {
				return err
			}
			var keys []string
			for _, name := range names {
				_, key, _ := strings.Cut(name[len(prefix):], ":")
				if end := strings.LastIndex(key, keyClosing); end >= 0 {
					keys = append(keys, key[:end])
				}
			}
			if err := visit(keys); err != nil || next == 0 {
				return err
			}
			cursor = next
		}
	})
}
