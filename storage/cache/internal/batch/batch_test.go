package batch

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stampede/stampede/internal/testbed"
)

// trips sends request 0 alone, and requests 1 to 5 while that trip is under
// way. It describes each trip by its start and size.
func trips(t *testing.T, q *Queue[int], tripTime time.Duration) (described string) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		began, answered := time.Now(), map[int]bool{}
		q.Send = func(_ context.Context, requests []int) {
			mu.Lock()
			described += fmt.Sprintf("%d at %v; ", len(requests), time.Since(began))
			mu.Unlock()
			time.Sleep(tripTime)
			mu.Lock()
			defer mu.Unlock()
			for _, request := range requests {
				answered[request] = true
			}
		}
		var callers sync.WaitGroup
		for request := range 6 {
			callers.Go(func() {
				err := q.Do(t.Context(), request)
				mu.Lock()
				defer mu.Unlock()
				testbed.Equal(t, "answered when Do returned", err == nil && answered[request], true)
			})
			synctest.Wait()
		}
		callers.Wait()
	})
	return described
}

func TestTheNextTripFillsUpDuringThisOne(t *testing.T) {
	testbed.Equal(t, "quick trips", trips(t, &Queue[int]{}, time.Millisecond), "1 at 0s; 5 at 1ms; ")
	testbed.Equal(t, "slow trips", trips(t, &Queue[int]{}, time.Second), "1 at 0s; 5 at 20ms; ")
	testbed.Equal(t, "slow trips, one at a time", trips(t, &Queue[int]{OneAtATime: true}, time.Second), "1 at 0s; 5 at 1s; ")
}

func TestAFewFullBatchesDoNotWait(t *testing.T) {
	testbed.Equal(t, "batches of two", trips(t, &Queue[int]{FullAt: 2}, time.Millisecond), "1 at 0s; 2 at 0s; 2 at 0s; 1 at 1ms; ")
	testbed.Equal(t, "batches of one", trips(t, &Queue[int]{FullAt: 1}, time.Millisecond), "1 at 0s; 1 at 0s; 1 at 0s; 3 at 1ms; ")
}

func TestACallerWhoLeavesTakesNobodyAlong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := Queue[int]{Send: func(ctx context.Context, _ []int) {
			time.Sleep(time.Minute)
			testbed.Equal(t, "the trip's context", ctx.Err(), nil)
		}}
		var others sync.WaitGroup
		for range 2 {
			others.Go(func() { testbed.Equal(t, "another caller's error", q.Do(t.Context(), 0), nil) })
		}
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		testbed.Equal(t, "the error", q.Do(ctx, 0), context.DeadlineExceeded)
		others.Wait()
	})
}
