package experiments

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
)

// extraRedis starts a server of the trial's own and returns its address. It is
// a real one if the lab's Redis is real and the program is installed. The
// experiments that use these only count, so an embedded one gives the same result.
func (t *trial) extraRedis(ctx context.Context) (string, error) {
	if _, err := exec.LookPath(redisserver.Program); err == nil && t.Backends.Environment.Redis != storage.Embedded {
		server, err := redisserver.Start(ctx)
		if err != nil {
			return "", err
		}
		t.atEnd(server.Close)
		return server.Addr, nil
	}
	server, err := redisserver.StartEmbedded()
	if err != nil {
		return "", err
	}
	t.atEnd(func() { _ = server.Close() }) // it cannot fail
	t.run.Environment.Redis = run.Embedded
	return server.Addr(), nil
}

// shard is one of several Redis servers, with what its clients asked of it.
type shard struct {
	addr             string
	reads, bytesRead atomic.Int64
}

func (t *trial) shards(ctx context.Context, count int) (shards []*shard, err error) {
	for range count {
		addr, err := t.extraRedis(ctx)
		if err != nil {
			return nil, err
		}
		shards = append(shards, &shard{addr: addr})
	}
	return shards, nil
}

// ring spreads keys over shards by placement, or else by go-redis's consistent
// hashing. Shards go by number, not address, so keys land alike in every run.
func (t *trial) ring(shards []*shard, placement func(names []string) redis.ConsistentHash) *redis.Ring {
	addrs, byAddr := map[string]string{}, map[string]*shard{}
	for i, s := range shards {
		addrs[fmt.Sprint("shard ", i+1)], byAddr[s.addr] = s.addr, s
	}
	ring := redis.NewRing(&redis.RingOptions{Addrs: addrs, NewConsistentHash: placement, NewClient: func(options *redis.Options) *redis.Client {
		client := redis.NewClient(options)
		client.AddHook(byAddr[options.Addr])
		return client
	}})
	t.atEnd(func() { _ = ring.Close() }) // its servers are about to go
	return ring
}

// DialHook counts the bytes that the shard sends.
func (s *shard) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := next(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return countedConn{conn, &s.bytesRead}, nil
	}
}

// ProcessHook counts the GETs that an experiment sends itself.
func (s *shard) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "get" {
			s.reads.Add(1)
		}
		return next(ctx, cmd)
	}
}

// ProcessPipelineHook counts the caches' reads of values.
func (s *shard) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if cmds[0].Name() == "hget" {
			s.reads.Add(1)
		}
		return next(ctx, cmds)
	}
}

type countedConn struct {
	net.Conn
	read *atomic.Int64
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.read.Add(int64(n))
	return n, err
}

// takeReads returns each shard's reads since the last call.
func takeReads(shards []*shard) (reads []float64) {
	for _, s := range shards {
		reads = append(reads, float64(s.reads.Swap(0)))
	}
	return reads
}
