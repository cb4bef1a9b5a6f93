package loads

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stampede/stampede/internal/testbed"
)

func inASecond(context.Context) (int, error) {
	time.Sleep(time.Second)
	return 1, nil
}

func TestALimitQueuesLoadsAndThenShedsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := &Origin{Timeout: time.Minute, Limit: NewLimit(2, 1500*time.Millisecond)}
		var callers sync.WaitGroup
		for range 5 {
			callers.Go(func() {
				if _, err := Call(t.Context(), o, []string{"k"}, inASecond); err != nil && !errors.Is(err, ErrOverloaded) {
					t.Error(err)
				}
			})
		}
		synctest.Wait()
		testbed.Equal(t, "in flight", o.InFlight.Load(), 2)
		callers.Wait()
		testbed.Equal(t, "calls, shed and their time", [...]int64{o.Calls.Load(), o.Shed.Load(), o.Nanos.Load()}, [...]int64{4, 1, int64(4 * time.Second)})
	})
}

// The origin is still busy with a load that nobody waits for any more.
func TestAnAbandonedLoadKeepsItsPlaceInTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := &Origin{Timeout: time.Millisecond, Limit: NewLimit(1, 0)}
		for _, want := range []error{context.DeadlineExceeded, ErrOverloaded} {
			if _, err := Call(t.Context(), o, []string{"k"}, inASecond); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		time.Sleep(time.Second)
	})
}

func TestACycleIsFoundAcrossCachesAndLeavesNoTrace(t *testing.T) {
	limit := NewLimit(1, 0)
	caches := []*Origin{{Timeout: time.Minute, Limit: limit}, {Timeout: time.Minute, Limit: limit}}
	var read func(ctx context.Context, from int) (int, error)
	read = func(ctx context.Context, from int) (int, error) {
		done, _, err := caches[from].Nested(ctx, "k")
		if err != nil {
			return 0, err
		}
		defer done()
		return Call(ctx, caches[from], []string{"k"}, func(ctx context.Context) (int, error) { return read(ctx, 1-from) })
	}
	_, err := read(t.Context(), 0)
	testbed.Equal(t, "it is a cycle", errors.Is(err, ErrCycle), true)
	testbed.Equal(t, "loads of the second cache", caches[1].Calls.Load(), 1)
	testbed.Equal(t, "waits left", len(waits.wants)+len(waits.loaders), 0)
	testbed.Equal(t, "a turn is free", limit.TryAcquire(), true)
}

// readPage has each key ask for its load after a delay, or pass if that is negative.
// It describes each query by its time and keys.
func readPage(t *testing.T, delays map[string]time.Duration) (queries string) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var mu sync.Mutex
		page := NewPage(len(delays), func(keys []string) (map[string]string, error) {
			mu.Lock()
			defer mu.Unlock()
			queries += fmt.Sprint(time.Since(began), " ", slices.Sorted(slices.Values(keys)), "; ")
			return map[string]string{"a": "a's value"}, nil
		})
		var reads sync.WaitGroup
		for key, delay := range delays {
			reads.Go(func() {
				ctx := page.Join(t.Context())
				defer Pass(ctx)
				if time.Sleep(delay.Abs()); delay >= 0 {
					value, found, err := SeatOf[string](ctx).Load(ctx, key)
					testbed.Equal(t, key+" was found", err == nil && found && value == key+"'s value", key == "a")
				}
			})
		}
		reads.Wait()
	})
	return queries
}

func TestAPageWaitsForEveryReadButNotForAStraggler(t *testing.T) {
	type delays = map[string]time.Duration
	testbed.Equal(t, "a page", readPage(t, delays{"a": 0, "b": time.Millisecond, "c": -2 * time.Millisecond}), "2ms [a b]; ")
	testbed.Equal(t, "a straggler", readPage(t, delays{"a": time.Second, "b": 0}), "250ms [b]; 1s [a]; ")
	testbed.Equal(t, "only hits", readPage(t, delays{"a": -1}), "")
}
