package cache_test

import (
	"net"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// promote makes a server look like one that has just taken over from another.
// Its former master never answers. As its own replica the server could go on to
// synchronise with itself, which erases every trace of the promotion.
func promote(t *testing.T, server *redisserver.Server) {
	formerMaster, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	defer formerMaster.Close()
	host, port, _ := net.SplitHostPort(formerMaster.Addr().String())
	admin := dial(t, server)
	testbed.Must(t, admin.Do(t.Context(), "replicaof", host, port).Err())
	testbed.Must(t, admin.Do(t.Context(), "replicaof", "no", "one").Err())
}

// For half a lease after a failover, a reader may still find the old value on
// the old master. A write that ended sooner would leave it there, or in the
// reader's memory. With two shards, one fails over while the log stays as it is.
func TestAWriteOutwaitsTheReadersOfTheOldMaster(t *testing.T) {
	t.Parallel()
	s, keys := ring(t), []string{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "p", "q", "r", "s", "t", "u", "v"}
	for _, strategy := range []cache.Strategy{cache.Leased, cache.Coherent} {
		r := newRig(t, s, strategy)
		writer := r.start()
		for _, shard := range s.masters {
			testbed.Must(t, writer.InvalidateMany(t.Context(), keys)) // This waits out a new epoch.
			began := time.Now()
			promote(t, shard)
			testbed.Must(t, writer.InvalidateMany(t.Context(), keys))
			if took := time.Since(began); took < r.config.ReadLease/2 {
				t.Errorf("%s acknowledged a write %v after a failover", strategy, took)
			}
		}
	}
}
