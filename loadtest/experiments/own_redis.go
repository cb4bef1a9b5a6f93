package experiments

import (
	"context"
	"os/exec"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/storage/cache"
)

const (
	redisCLI = "redis-cli"
	// lacksRedis is among a Run's values if Redis's programs were not installed.
	lacksRedis = "lacks_redis"
)

// hasRedisPrograms is for experiments on what only a real Redis does. They change a
// server's settings, so they never use the lab's.
func (t *trial) hasRedisPrograms() bool {
	for _, program := range []string{redisserver.Program, redisCLI} {
		if _, err := exec.LookPath(program); err != nil {
			t.run.Values[lacksRedis] = 1
			return false
		}
	}
	return true
}

var withoutRedisPrograms = finding.Finding{
	Title: "Not measured: it needs redis-server and redis-cli",
	Why:   "This experiment starts Redis servers with settings of its own, and the embedded one has no eviction. Install both programs and run it again.",
}

// rigOnOwnRedis returns a rig on a new server with the given settings, and that server's address.
func (t *trial) rigOnOwnRedis(ctx context.Context, strategy cache.Strategy, ttl time.Duration, settings ...string) (r *rig, addr string, err error) {
	server, err := redisserver.Start(ctx, settings...)
	if err != nil {
		return nil, "", err
	}
	t.atEnd(server.Close)
	client, err := cache.Connect("redis://" + server.Addr)
	if err != nil {
		return nil, "", err
	}
	t.atEnd(func() { _ = client.Close() }) // Its server is about to go.
	r = t.rig(strategy, ttl, 0)
	r.config.Redis, r.config.Changes = client, nil
	t.run.Environment.Redis, err = redisInfo(ctx, client, "redis_version")
	return r, server.Addr, err
}

// redisInfo returns a field of INFO, or "" if there is none of that name.
func redisInfo(ctx context.Context, client redis.UniversalClient, field string) (string, error) {
	info, err := client.Info(ctx).Result()
	_, rest, _ := strings.Cut(info, "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value, err
}
