package tasks

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stampede/stampede/internal/testbed"
)

func TestWorkOutlivesItsRequestButNotTheGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type key struct{}
		g := NewGroup()
		var ended atomic.Bool
		request, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, 1))
		g.Start(request, func(ctx context.Context) {
			testbed.Equal(t, "the request's value", ctx.Value(key{}), 1)
			derived, cancel := context.WithCancel(ctx)
			defer cancel()
			<-derived.Done()
			time.Sleep(time.Second)
			ended.Store(true)
		})
		cancel()
		time.Sleep(time.Hour)
		testbed.Equal(t, "ended with the request", ended.Load(), false)
		g.Stop()
		testbed.Equal(t, "ended before Stop returned", ended.Load(), true)
		testbed.Equal(t, "started after Stop", g.Start(t.Context(), func(context.Context) { t.Error("it ran") }), false)
	})
}

func TestGuardedTurnsEveryEndingIntoAnError(t *testing.T) {
	for want, call := range map[string]func(context.Context){
		"panicked: boom":      func(context.Context) { panic("boom") },
		"ended its goroutine": func(context.Context) { runtime.Goexit() },
		"deadline exceeded":   func(ctx context.Context) { <-ctx.Done() },
		"its own words":       func(context.Context) {},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, err := Guarded(t.Context(), time.Second, func(ctx context.Context) (int, error) {
				call(ctx)
				return 0, errors.New("its own words")
			})
			testbed.Contains(t, fmt.Sprint(err), want)
		})
	}
}

func TestACallIsEitherAnsweredOrFollowedUp(t *testing.T) {
	for _, takes := range []time.Duration{0, time.Second, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			late, began := make(chan error, 1), time.Now()
			_, abandoned, _ := GuardedOrLate(t.Context(), time.Second, func(context.Context) (int, error) {
				time.Sleep(takes)
				return 1, nil
			}, func(err error) { late <- err })
			testbed.Equal(t, "the wait", time.Since(began), min(takes, time.Second))
			time.Sleep(time.Hour)
			testbed.Equal(t, "followed up", len(late) == 1, abandoned)
		})
	}
}

func TestRepeatEndsAtStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		stop := Repeat(time.Second, func() {
			calls.Add(1)
			time.Sleep(time.Second)
		})
		time.Sleep(3500 * time.Millisecond) // The second call is under way.
		stop()
		time.Sleep(time.Hour)
		testbed.Equal(t, "calls", calls.Load(), 2)
	})
}
