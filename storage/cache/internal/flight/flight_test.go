package flight

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

// slowly fetches value in a second, and keeps it unless it has been forgotten.
func slowly(value int, kept *atomic.Int64) Fetch[int] {
	return func(ctx context.Context, f *Flight[int]) (int, error) {
		time.Sleep(time.Second)
		f.UnlessForgotten(func() { kept.Add(int64(value)) })
		return value, ctx.Err()
	}
}

func wantResult(t *testing.T, f *Flight[int], want int) {
	t.Helper()
	got, err := f.Wait(t.Context())
	testbed.Must(t, err)
	testbed.Equal(t, "the result", got, want)
}

func TestReadersShareAFetchThatOutlivesTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, kept := NewGroup[int](tasks.NewGroup()), new(atomic.Int64)
		ctx, leave := context.WithCancel(t.Context())
		first, _ := g.Start(ctx, "k", slowly(1, kept))
		second, began := g.Start(t.Context(), "k", slowly(2, kept))
		testbed.Equal(t, "the second reader began a fetch", began, false)
		leave()
		_, err := first.Wait(ctx)
		testbed.Equal(t, "the first reader's error", err, context.Canceled)
		wantResult(t, second, 1)
		testbed.Equal(t, "kept", kept.Load(), 1)
		testbed.Equal(t, "the flight after its end", g.Find("k"), nil)
	})
}

func TestAForgottenFetchKeepsNothingAndSparesItsSuccessor(t *testing.T) {
	for _, forget := range []func(*Group[int]){func(g *Group[int]) { g.Forget("k") }, (*Group[int]).ForgetAll} {
		synctest.Test(t, func(t *testing.T) {
			g, kept := NewGroup[int](tasks.NewGroup()), new(atomic.Int64)
			old, _ := g.Start(t.Context(), "k", slowly(1, kept))
			time.Sleep(time.Second / 2)
			forget(g)
			next, _ := g.Start(t.Context(), "k", slowly(2, kept))
			wantResult(t, old, 1)
			testbed.Equal(t, "the flight under way", g.Find("k"), next)
			wantResult(t, next, 2)
			testbed.Equal(t, "kept", kept.Load(), 2)
		})
	}
}

func TestAFetchThatCannotEndWellStillEnds(t *testing.T) {
	background := tasks.NewGroup()
	g := NewGroup[int](background)
	for _, want := range []string{"panicked: boom", ErrClosed.Error()} {
		f, _ := g.Start(t.Context(), "k", func(context.Context, *Flight[int]) (int, error) { panic("boom") })
		_, err := f.Wait(t.Context())
		testbed.Contains(t, fmt.Sprint(err), want)
		background.Stop()
	}
}
