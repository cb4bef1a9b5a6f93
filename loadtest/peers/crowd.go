package main

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/storage/cache"
)

// crowd is many instances of coherent in this process, over an origin that does nothing.
type crowd struct {
	setup
	ctx     context.Context
	closers []func()
}

func (c *crowd) close() {
	for _, closer := range slices.Backward(c.closers) {
		closer()
	}
	c.drop()
}

func (c *crowd) connect(connection cache.Connection) (redis.UniversalClient, error) {
	client, err := connection.Open()
	if err == nil {
		c.closers = append(c.closers, func() { _ = client.Close() })
	}
	return client, err
}

func (c *crowd) open(client redis.UniversalClient, name string) (*cache.Cache[int], error) {
	instance, err := cache.New(cache.Coherent, cache.Config[int]{
		Name: c.redisKey(name), TTL: longTTL, Redis: client,
		Source: cache.Source[int]{
			Load: func(context.Context, string) (int, error) { return 1, nil },
			Save: func(_ context.Context, _ string, value int) (int, error) { return value, nil },
		},
	})
	if err == nil {
		c.closers = append(c.closers, func() { _ = instance.Close(c.ctx) })
	}
	return instance, err
}

// openFarAway adds an instance to the fleet. After slowDown, its link to Redis has the given delay each way.
func (c *crowd) openFarAway(delay time.Duration) (slowDown func(), err error) {
	link, connection := proxy.New(), c.backends.Connection()
	c.closers = append(c.closers, link.Close)
	connection.Route = link.Route
	client, err := c.connect(connection)
	if err != nil {
		return nil, err
	}
	far, err := c.open(client, "fleet")
	if err == nil {
		_, _, err = far.Get(c.ctx, "first")
	}
	return func() { link.Set(proxy.Link{Delay: delay}) }, err
}

// redisCPU is how many seconds of CPU Redis has used.
func (c *crowd) redisCPU() float64 {
	return c.redisFigure("CPU", "used_cpu_sys") + c.redisFigure("CPU", "used_cpu_user")
}

func (c *crowd) redisFigure(section, name string) float64 {
	info := redis.NewInfoCmd(c.ctx, "info", section)
	_ = c.backends.Redis.Process(c.ctx, info)
	figure, err := strconv.ParseFloat(info.Item(section, name), 64)
	if err != nil {
		return math.NaN() // No target is met by this.
	}
	return figure
}
