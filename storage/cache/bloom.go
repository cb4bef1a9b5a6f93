package cache

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"time"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

// Bloom is a Bloom filter of the origin's keys, kept in Redis and shared by a
// fleet. It answers for about 99.5% of absent keys, so they cost no load.
//
// It never hides a key that a cache with this filter wrote, on any instance:
// whenever Redis fails or may have lost bits, every key passes until the filter
// has been rebuilt, and a write is refused if its key cannot be added. A key
// created around the caches needs [Cache.Invalidate], or waits for the next
// rebuild, at most ten minutes away.
type Bloom struct {
	redis        redis.UniversalClient
	key          string
	bits, hashes uint
	listKeys     func(ctx context.Context) ([]string, error)
	tasks        *tasks.Group
	builds       flights[struct{}]
}

const (
	bloomFalsePositives = 0.005
	bloomBuildTimeout   = time.Minute
	bloomLifetime       = 10 * time.Minute
	// The key holds the server's name, a builder's token or "ready", then the
	// bits. Being one key, it is kept or lost as a whole.
	bloomHeaderSize = serverNameSize + 26
)

// NewBloom returns a filter sized for capacity keys; more only let more absent
// keys pass. listKeys returns every key that the origin has. Name and capacity
// must be the same on every instance. Close it after the caches that use it.
func NewBloom(client redis.UniversalClient, name string, capacity uint, listKeys func(ctx context.Context) ([]string, error)) *Bloom {
	bits, hashes := bloom.EstimateParameters(max(capacity, 1), bloomFalsePositives)
	background := tasks.NewGroup()
	return &Bloom{
		redis: client, key: fmt.Sprintf("%s:%s:bloom:{%d}", name, keyFormat, capacity),
		bits: bits, hashes: hashes, listKeys: listKeys, tasks: background, builds: newFlights[struct{}](background),
	}
}

const serverNameSize = 40

const bloomLua = `
local info = redis.pcall('INFO', 'replication')
if type(info) ~= 'string' then info = redis.call('INFO') end
local at = string.find(info, 'master_replid:', 1, true)
local server = at and string.sub(info, at + 14, at + 53) or string.rep('0', 40)
local header = redis.pcall('GETRANGE', KEYS[1], 0, 65)
local valid = type(header) == 'string' and string.sub(header, 1, 40) == server
local ready = server .. 'ready' .. string.rep(' ', 21)
`

var (
	bloomTestScript = redis.NewScript(bloomLua + `
if header ~= ready then return valid and 'building' or 'missing' end
for _, bit in ipairs(ARGV) do
  if redis.call('GETBIT', KEYS[1], bit) == 0 then return 'absent' end
end
return 'maybe'`)

	// Without a filter there is nothing to add to: the next build will list the key.
	bloomAddScript = redis.NewScript(bloomLua + `
if not valid then return 0 end
for _, bit in ipairs(ARGV) do redis.call('SETBIT', KEYS[1], bit, 1) end
return 1`)

	bloomBeginScript = redis.NewScript(bloomLua + `
if valid then return 0 end
redis.call('SET', KEYS[1], server .. ARGV[1], 'PX', ARGV[2])
return 1`)

	// The listed bits are merged with those that writers added during the listing.
	bloomFinishScript = redis.NewScript(bloomLua + `
if header ~= server .. ARGV[1] then return 0 end
redis.call('SET', KEYS[2], ARGV[3])
redis.call('BITOP', 'OR', KEYS[1], KEYS[1], KEYS[2])
redis.call('DEL', KEYS[2])
redis.call('SETRANGE', KEYS[1], 0, ready)
return redis.call('PEXPIRE', KEYS[1], ARGV[2])`)
)

// Build fills the filter, unless another instance has or is about to. Without
// this call the first load starts a build in the background.
func (b *Bloom) Build(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, bloomBuildTimeout)
	defer cancel()
	token, keys := rand.Text()[:bloomHeaderSize-serverNameSize], []string{b.key, b.key + ":listed"}
	mine, err := bloomBeginScript.Run(ctx, b.redis, keys, token, bloomBuildTimeout.Milliseconds()).Bool()
	if err != nil || !mine {
		return err
	}
	existing, err := tasks.Guarded(ctx, bloomBuildTimeout, b.listKeys)
	if err != nil {
		return fmt.Errorf("list the keys for the Bloom filter: %w", err)
	}
	bitmap := make([]byte, bloomHeaderSize+b.bits/8+1)
	for _, key := range existing {
		for _, bit := range b.positions(key) {
			bitmap[bit/8] |= 0x80 >> (bit % 8)
		}
	}
	return bloomFinishScript.Run(ctx, b.redis, keys, token, bloomLifetime.Milliseconds(), bitmap).Err()
}

// Close ends a build that is running in the background.
func (b *Bloom) Close() { b.tasks.Stop() }

// excludes reports whether key surely does not exist. A nil filter excludes nothing.
func (b *Bloom) excludes(ctx context.Context, key string, warn func(string, error)) bool {
	if b == nil {
		return false
	}
	reply := b.runOnBits(ctx, bloomTestScript, key).Val()
	if reply == "missing" {
		b.builds.start(context.Background(), "", func(ctx context.Context, _ *fetch[struct{}]) answer[struct{}] {
			warn("the Bloom filter could not be built", b.Build(ctx))
			return answer[struct{}]{}
		})
	}
	return reply == "absent"
}

// add runs before a write commits, so that the keys are never hidden, and again
// after, in case a build listed the origin in between. A nil filter does nothing.
func (b *Bloom) add(ctx context.Context, keys []string) error {
	if b == nil {
		return nil
	}
	for _, key := range keys {
		if err := b.runOnBits(ctx, bloomAddScript, key).Err(); err != nil {
			return fmt.Errorf("add the key to the Bloom filter: %w", err)
		}
	}
	return nil
}

// discard drops the filter, because keys may have been created that it cannot be told of.
func (b *Bloom) discard(ctx context.Context) error {
	if b == nil {
		return nil
	}
	return b.redis.Del(ctx, b.key).Err()
}

func (b *Bloom) check(ctx context.Context) error { return b.runOnBits(ctx, bloomTestScript, "").Err() }

func (b *Bloom) runOnBits(ctx context.Context, script *redis.Script, key string) *redis.Cmd {
	var bits []string
	for _, bit := range b.positions(key) {
		bits = append(bits, strconv.FormatUint(bit, 10))
	}
	return script.Run(ctx, b.redis, []string{b.key}, bits)
}

func (b *Bloom) positions(key string) []uint64 {
	positions := bloom.Locations([]byte(key), b.hashes)
	for i, hash := range positions {
		positions[i] = 8*bloomHeaderSize + hash%uint64(b.bits)
	}
	return positions
}
