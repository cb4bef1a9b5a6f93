package storage

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/cache/masters"
)

func init() { redis.SetLogger(redisLog{}) }

// redisLog sends go-redis's own log lines to the debug level, because the caches already
// report its failures.
type redisLog struct{}

func (redisLog) Printf(ctx context.Context, format string, args ...any) {
	slog.DebugContext(ctx, fmt.Sprintf(format, args...))
}

// Connection says how to reach the main Redis, for callers that need a client of their
// own.
func (b *Backends) Connection() cache.Connection {
	return cache.Connection{URL: cmp.Or(b.Addresses.Redis, b.Addresses.EmbeddedRedis), Mode: cache.Mode(b.Addresses.RedisMode)}
}

func (b *Backends) openRedis(ctx context.Context) (err error) {
	embedded := b.Addresses.Redis == ""
	if mode := b.Connection().Mode; embedded && cmp.Or(mode, cache.Standalone) != cache.Standalone {
		return fmt.Errorf("--redis-mode %s needs --redis", mode)
	}
	if embedded && b.Addresses.EmbeddedRedis == "" {
		server, err := redisserver.StartEmbedded()
		if err != nil {
			return err
		}
		b.Addresses.EmbeddedRedis = server.Addr()
		b.closers = append(b.closers, server.Close)
	}
	if b.Redis, err = b.connect(ctx, b.Connection()); err != nil {
		return fmt.Errorf("--redis: %w", err)
	}
	if embedded {
		b.Environment.Redis = Embedded
	} else if b.Environment.Redis, err = b.redisVersion(ctx); err != nil {
		return fmt.Errorf("--redis: %w", err)
	}
	return nil
}

func (b *Backends) openGutter(ctx context.Context) (err error) {
	if b.Addresses.Gutter == "" {
		return nil
	}
	if b.Gutter, err = b.connect(ctx, cache.Connection{URL: b.Addresses.Gutter}); err != nil {
		return fmt.Errorf("--gutter: %w", err)
	}
	return nil
}

func (b *Backends) connect(ctx context.Context, connection cache.Connection) (redis.UniversalClient, error) {
	client, err := connection.Open()
	if err != nil {
		return nil, err
	}
	b.closers = append(b.closers, client.Close)
	return client, masters.Each(ctx, client, func(ctx context.Context, server redis.UniversalClient) error {
		return server.Ping(ctx).Err()
	})
}
