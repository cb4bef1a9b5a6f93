package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/cache/masters"
)

// redisVersion returns the server's version. It also refuses a wrong --redis-mode, which
// would otherwise show only as reads that all bypass the cache.
func (b *Backends) redisVersion(ctx context.Context) (version string, err error) {
	var mu sync.Mutex
	err = masters.Each(ctx, b.Redis, func(ctx context.Context, server redis.UniversalClient) error {
		its, mode, err := identify(ctx, server)
		if (mode == cache.Cluster || mode == cache.Sentinel) && mode != b.Connection().Mode {
			return fmt.Errorf("the server runs in %s mode: add --redis-mode %s", mode, mode)
		}
		mu.Lock()
		defer mu.Unlock()
		version = cmp.Or(its, "unknown")
		return err
	})
	return version, err
}

// identify asks a server what it is. One that will not say gives empty strings.
func identify(ctx context.Context, server redis.UniversalClient) (version string, mode cache.Mode, err error) {
	info := redis.NewInfoCmd(ctx, "info", "server")
	if err := server.Process(ctx, info); !isRefusal(err) {
		item := func(name string) string { return info.Item("Server", name) }
		// Valkey has fields of its own, and always gives 7.2.4 as its redis_version.
		if version = item("redis_version"); item("valkey_version") != "" {
			version = "Valkey " + item("valkey_version")
		}
		return version, cache.Mode(cmp.Or(item("server_mode"), item("redis_mode"))), err
	}
	// A user who may not call INFO may still call HELLO.
	hello := redis.NewMapStringInterfaceCmd(ctx, "hello")
	if err := server.Process(ctx, hello); err != nil && !isRefusal(err) {
		return "", "", err
	}
	field := func(name string) string { text, _ := hello.Val()[name].(string); return text }
	if version = field("version"); field("server") == "valkey" {
		version = "Valkey " + version
	}
	return version, cache.Mode(field("mode")), nil
}

// isRefusal tells the server's own "no" from a failure to reach it.
func isRefusal(err error) bool {
	_, replied := errors.AsType[redis.Error](err)
	return replied
}
