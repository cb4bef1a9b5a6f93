package cache_test

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// savingSingly is a WriteBehind fleet whose origin has only Save and Delete.
// Each Save first calls before.
func savingSingly(t *testing.T, before func(key string, value int) error) *rig {
	t.Parallel()
	r := newRig(t, standalone(t), cache.WriteBehind)
	save := r.config.Source.Save
	r.config.Source.Save = func(ctx context.Context, key string, value int) (int, error) {
		if err := before(key, value); err != nil {
			return 0, err
		}
		return save(ctx, key, value)
	}
	return r
}

func TestWriteBehindRepairsASaveThatLandsLate(t *testing.T) {
	for _, cutOff := range []bool{true, false} {
		t.Run(fmt.Sprint("cut off ", cutOff), func(t *testing.T) {
			slow, repaired := newGate(t, 1), atomic.Bool{}
			var r *rig
			r = savingSingly(t, func(_ string, value int) error {
				if value == 2 {
					slow.pass()
				}
				repaired.Store(value == 3 && r.origin.row("k") == 2)
				return nil
			})
			// Either the flusher's claim runs out, or it gives up on a Save that goes on.
			if r.config.LockTTL = shortLock; !cutOff {
				r.config.Timeout = time.Second
			}
			a := r.startBehindProxy(patient)
			a.write("k", 2)
			slow.await(1)
			a.link.Set(proxy.Link{Cut: cutOff})
			b := r.start()
			b.write("k", 3)
			r.awaitRow("k", 3)

			slow.open()
			a.link.Set(proxy.Link{})
			testbed.Eventually(t, "the newer write is saved over the late one", func() bool {
				b.want("k", 3)
				return repaired.Load() && r.origin.row("k") == 3
			})
		})
	}
}

func TestWriteBehindRepairsAFailedSaveThatTookEffect(t *testing.T) {
	var failed atomic.Bool
	r := savingSingly(t, func(_ string, value int) error {
		if value == 2 {
			failed.Store(true)
			return errOriginDown
		}
		return nil
	})
	saves := make(chan struct{}, 100)
	save := r.config.Source.Save
	r.config.Source.Save = func(ctx context.Context, key string, value int) (int, error) {
		saved, err := save(ctx, key, value)
		if err == nil {
			if saves <- struct{}{}; len(saves) == 1 {
				r.origin.set(key, 2) // The commit whose answer was lost lands now.
			}
		}
		return saved, err
	}
	a := r.start()
	a.write("k", 2)
	testbed.Eventually(t, "a save fails", failed.Load)
	a.write("k", 3)
	testbed.Must(t, a.Close(t.Context()))
	testbed.Equal(t, "the row", r.origin.row("k"), 3)
}

func refuseNegatives(_ string, value int) error {
	if value < 0 {
		return fmt.Errorf("%w: it is negative", cache.ErrRefused)
	}
	return nil
}

func TestWriteBehindHandsBackOnlyWhatIsRefusedForGood(t *testing.T) {
	var outage atomic.Int64
	r := savingSingly(t, func(key string, value int) error {
		if key == "good" && outage.Add(1) <= 5 {
			return errOriginDown
		}
		return refuseNegatives(key, value)
	})
	var handed []string
	r.config.OnRefused = func(_ context.Context, refusal cache.Refusal[int]) error {
		handed = append(handed, fmt.Sprint(refusal.Key, refusal.Value))
		return nil
	}
	a := r.start()
	a.write("k", -1)
	a.write("good", 2)
	r.awaitRow("good", 2)
	a.want("k", 1)
	testbed.Must(t, a.Close(t.Context()))
	testbed.Equal(t, "what was handed back", fmt.Sprint(handed), "[k-1]")
}

func TestWriteBehindKeepsARefusedWriteThatNobodyTakes(t *testing.T) {
	r := savingSingly(t, refuseNegatives)
	a := r.start()
	a.write("k", -1)
	a.awaitValue("k", 1)
	testbed.Equal(t, "kept writes", r.servers.admin.HLen(t.Context(), r.redisKeys(":values")[0]).Val(), 1)
	a.write("k", 2)
	r.awaitRow("k", 2)
}

func TestWriteBehindStampsRiseWhenTheClockStepsBack(t *testing.T) {
	t.Parallel()
	server := miniredis.RunT(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), ReadTimeout: time.Minute})
	defer client.Close()
	r := newRig(t, embedded(t), cache.WriteBehind)
	var last atomic.Int64
	r.config.Source.SaveBatch = func(_ context.Context, writes []cache.Write[int]) error {
		if w := writes[0]; w.Accepted.UnixMicro() > last.Load() {
			last.Store(w.Accepted.UnixMicro())
			r.origin.set(w.Key, w.Value)
		}
		return nil
	}
	for value := 2; value <= 4; value++ {
		server.SetTime(time.Now().Add(-time.Duration(value) * time.Hour))
		a := r.startOn(client)
		a.write("k", value)
		testbed.Must(t, a.Close(t.Context()))
		testbed.Equal(t, "the row", r.origin.row("k"), value)
	}
}

func TestWriteBehindRefusesARedisThatCanEvictItsQueue(t *testing.T) {
	r := savingSingly(t, refuseNegatives)
	a := r.start()
	r.servers.tell(t, "config", "set", "maxmemory-policy", "volatile-lru")
	testbed.Must(t, a.Check(t.Context()))
	a.write("k", 2)
	r.servers.tell(t, "config", "set", "maxmemory-policy", "allkeys-lru")
	wantError(t, a.Check(t.Context()), cache.ErrUnsuitable)
	_, err := a.Put(t.Context(), "k", 3)
	wantError(t, err, cache.ErrUnsuitable)
	r.awaitRow("k", 2)
}

func TestWriteBehindFlushesARedisThatIsFull(t *testing.T) {
	r := savingSingly(t, refuseNegatives)
	r.config.FlushEvery = never
	a := r.start()
	for i := range 450 {
		a.write(strconv.Itoa(i), 2)
	}
	r.servers.tell(t, "config", "set", "maxmemory", 1)
	testbed.Must(t, a.Close(t.Context()))
	for i := range 450 {
		testbed.Equal(t, "a row", r.origin.row(strconv.Itoa(i)), 2)
	}
	testbed.Equal(t, "the keys that are left", len(r.redisKeys("")), 1) // the clocks
}
