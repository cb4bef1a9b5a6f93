package filter

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache/internal/link"
)

const maybe Answer = "maybe"

func newFilter(t *testing.T) (f *Filter, want func(key string, answer Answer)) {
	client := redis.NewClient(&redis.Options{Addr: testbed.Redis(t).Addr})
	l := link.Open(client, 0)
	t.Cleanup(func() { l.Close(); _ = client.Close() })
	f = New(l, "shop:", 1000)
	return f, func(key string, answer Answer) {
		t.Helper()
		got, err := f.Test(t.Context(), key)
		testbed.Must(t, err)
		testbed.Equal(t, key, got, answer)
	}
}

func TestABuildMissesNoKeyThatIsCreatedAroundIt(t *testing.T) {
	f, want := newFilter(t)
	want("listed", Missing)
	testbed.Must(t, f.Add(t.Context(), []string{"announced before"}, time.Hour))
	testbed.Must(t, f.Build(t.Context(), func(ctx context.Context) ([]string, error) {
		return []string{"listed"}, f.Add(ctx, []string{"created during"}, 0)
	}, true))
	testbed.Must(t, f.Add(t.Context(), []string{"created after"}, 0))
	for _, key := range []string{"listed", "announced before", "created during", "created after"} {
		want(key, maybe)
	}
	want("never created", Absent)
}

func TestAFilterDiscardedDuringItsBuildHidesNothing(t *testing.T) {
	f, _ := newFilter(t)
	testbed.Must(t, f.Build(t.Context(), func(ctx context.Context) ([]string, error) { return nil, f.Discard(ctx) }, true))
	answer, err := f.Test(t.Context(), "created by the write that discarded it")
	testbed.Equal(t, "the key passes", err == nil && answer != Absent, true)
}
