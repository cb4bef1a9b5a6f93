package cache_test

import (
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

func checkPasses(t *testing.T, r *rig) {
	testbed.Must(t, r.start().Check(t.Context()))
	r.wantLoads("k", 0)
}

// Users with fewer rights stand in for hosted servers that lack a command.
func TestRestrictedServers(t *testing.T) {
	t.Parallel()
	server := startRedis(t, "user noinfo on >p ~* &* +@all -info", "user notime on >p ~* &* +@all -time", "user nochannels on >p ~* resetchannels +@all")
	as := func(user string) *servers { return newServers(t, cache.Standalone, user+":p@"+server.Addr+"?", server) }
	redisBacked := both(sharesWrites, cache.Profile.UsesRedis)

	t.Run("no TIME", func(t *testing.T) {
		eachStrategy(t, as("notime"), redisBacked, func(t *testing.T, r *rig) {
			checkPasses(t, r)
			writesAreShared(t, r)
		})
	})
	t.Run("no INFO", func(t *testing.T) {
		eachStrategy(t, as("noinfo"), redisBacked, func(t *testing.T, r *rig) {
			if !fenced(r.Profile) {
				checkPasses(t, r)
				writesAreShared(t, r)
				return
			}
			var logged lockedBuffer
			r.config.Logger = slog.New(slog.NewTextHandler(&logged, nil))
			a := r.start()
			err := a.Check(t.Context())
			wantError(t, err, cache.ErrUnsuitable)
			testbed.Contains(t, err.Error(), "INFO")
			a.wantAs("k", 1, cache.Bypass)
			testbed.Contains(t, logged.String(), "INFO")
			wantError(t, <-a.put("k", 2), cache.ErrUnsuitable)
			a.want("k", 2)
		})
	})
	t.Run("no channels", func(t *testing.T) {
		eachStrategy(t, as("nochannels"), redisBacked, func(t *testing.T, r *rig) {
			if grouping(r.Profile) { // It keeps a log of writes, and publishes them.
				err := r.start().Check(t.Context())
				wantError(t, err, cache.ErrUnsuitable)
				testbed.Contains(t, err.Error(), "pub/sub")
			} else {
				checkPasses(t, r)
			}
			writesAreShared(t, r)
		})
	})
}

func TestCheckTellsAnOutageFromAnUnsuitableServer(t *testing.T) {
	t.Parallel()
	eachStrategy(t, standalone(t), cache.Profile.UsesRedis, func(t *testing.T, r *rig) {
		a := r.startBehindProxy(patient)
		a.link.Set(proxy.Link{Cut: true})
		if err := a.Check(t.Context()); err == nil || errors.Is(err, cache.ErrUnsuitable) {
			t.Fatalf("with Redis out of reach Check gave %v", err)
		}
	})
}

// go-redis's own cache hears of a write late, so every read must go past it.
func clientSideCache(t *testing.T, r *rig) {
	client := redis.NewClient(&redis.Options{
		Addr: r.servers.masters[0].Addr, ReadTimeout: r.config.Timeout, ClientSideCacheConfig: &redis.ClientSideCacheConfig{},
	})
	t.Cleanup(func() { _ = client.Close() })
	for _, size := range []int{1, 20_000} {
		r.config.Codec = padded{size: size}
		a, b := r.start(), r.startOn(client)
		for value := 2; value < 20; value++ {
			a.write("k", value)
			a.want("k", value)
			b.want("k", value)
			b.want("k", value)
		}
	}
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
