package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
)

// compareRedisCosts measures what large fleets of coherent cost their Redis.
// Every instance holds a read lease, and so has to confirm every write.
func compareRedisCosts(ctx context.Context, backends *storage.Backends, p pace) (targets []target, err error) {
	costs := []struct {
		targets []target
		measure func(*crowd, time.Duration) ([]float64, error)
	}{
		{[]target{{"Redis CPU per write, in plain SETs: 64 writers, 50 instances", nil, atMost, 15}}, (*crowd).writeCost},
		{[]target{{"Seconds of Redis CPU to invalidate 100,000 keys on 20 instances", nil, atMost, 1}}, (*crowd).bulkCost},
		{[]target{
			{"Percent of Redis's thread for 20 processes × 50 idle caches", nil, atMost, 3},
			{"Their connections", nil, atMost, 200},
		}, (*crowd).idleCost},
		{[]target{{"Writes beside an instance 200 ms away ÷ the healthy rate", nil, atLeast, 1.0 / 3}}, (*crowd).slowInstanceCost},
	}
	for _, cost := range costs {
		for range p.rounds {
			c := &crowd{ctx: ctx, setup: newSetup(backends, longTTL, 0)}
			figures, err := cost.measure(c, p.length)
			c.close()
			if err != nil {
				return nil, err
			}
			for i, figure := range figures {
				cost.targets[i].measured = append(cost.targets[i].measured, figure)
			}
		}
		targets = append(targets, cost.targets...)
	}
	return targets, nil
}

func (c *crowd) writeCost(length time.Duration) ([]float64, error) {
	const writers = 64
	cpuPerWrite := func(write func(key string) error) (float64, error) {
		var writing errgroup.Group
		done, before, began := make([]int, writers), c.redisCPU(), time.Now()
		for i := range writers {
			writing.Go(func() (err error) {
				for ; err == nil && time.Since(began) < length; done[i]++ {
					err = write(strconv.Itoa(done[i]*writers + i))
				}
				return err
			})
		}
		err, writes := writing.Wait(), 0
		for _, n := range done {
			writes += n
		}
		return (c.redisCPU() - before) / float64(writes), err
	}
	set, err := cpuPerWrite(func(key string) error { return c.backends.Redis.Set(c.ctx, c.redisKey(key), 1, time.Minute).Err() })
	if err != nil {
		return nil, err
	}
	fleet, err := c.fleet(50)
	if err != nil {
		return nil, err
	}
	put, err := cpuPerWrite(func(key string) error {
		_, err := fleet[0].Put(c.ctx, key, 1)
		return err
	})
	return []float64{put / set}, err
}

func (c *crowd) bulkCost(time.Duration) ([]float64, error) {
	fleet, err := c.fleet(20)
	if err != nil {
		return nil, err
	}
	keys := make([]string, 100_000)
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	if err := fleet[1].Warm(c.ctx, keys...); err != nil {
		return nil, err
	}
	before := c.redisCPU()
	err = fleet[0].InvalidateMany(c.ctx, keys)
	return []float64{c.redisCPU() - before}, err
}

func (c *crowd) idleCost(length time.Duration) ([]float64, error) {
	connections := c.redisFigure("Clients", "connected_clients")
	for range 20 {
		client, err := c.connect(c.backends.Connection())
		for i := 0; i < 50 && err == nil; i++ {
			_, err = c.open(client, strconv.Itoa(i))
		}
		if err != nil {
			return nil, err
		}
	}
	time.Sleep(length)
	before, began := c.redisCPU(), time.Now()
	time.Sleep(length)
	return []float64{100 * (c.redisCPU() - before) / time.Since(began).Seconds(), c.redisFigure("Clients", "connected_clients") - connections}, nil
}

func (c *crowd) slowInstanceCost(time.Duration) ([]float64, error) {
	fleet, err := c.fleet(1)
	if err != nil {
		return nil, err
	}
	slowDown, err := c.openFarAway(200 * time.Millisecond)
	writesInFiveSeconds := func() (n float64) {
		for began := time.Now(); err == nil && time.Since(began) < 5*time.Second; n++ {
			err = fleet[0].Invalidate(c.ctx, strconv.Itoa(int(n)))
		}
		return n
	}
	healthy := writesInFiveSeconds()
	if err != nil {
		return nil, err
	}
	slowDown()
	slowed := writesInFiveSeconds()
	return []float64{slowed / healthy}, err
}

var errNoLease = errors.New("an instance holds no read lease, which would make writes look cheap")

// fleet returns instances that each have a client of their own, and are past
// the wait with which a new fleet begins.
func (c *crowd) fleet(size int) (fleet []*cache.Cache[int], err error) {
	for range size {
		client, err := c.connect(c.backends.Connection())
		if err != nil {
			return nil, err
		}
		instance, err := c.open(client, "fleet")
		if err != nil {
			return nil, err
		}
		fleet = append(fleet, instance)
	}
	if err := fleet[0].Invalidate(c.ctx, "first"); err != nil {
		return nil, err
	}
	for _, instance := range fleet {
		if !instance.Stats().Leased {
			return nil, errNoLease
		}
	}
	return fleet, nil
}
