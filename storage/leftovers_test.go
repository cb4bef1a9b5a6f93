package storage_test

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/catalog"
)

func TestOnlyDeadRunsAreSwept(t *testing.T) {
	ended := exec.Command("true")
	testbed.Must(t, ended.Run())
	here := func(pid int) string {
		name := catalog.NewScopeName()
		return fmt.Sprintf("%s%08x%s", name[:20], pid, name[28:])
	}
	elsewhere := func() string {
		name := here(ended.Process.Pid)
		return name[:8] + "000000000000" + name[20:]
	}
	lab.OnBoth(t, func(t *testing.T, addresses storage.Addresses) {
		b, ctx := lab.Open(t, addresses), t.Context()
		rows := []struct {
			what, scope string
			lastBeat    time.Duration // 0 is never
			stays       bool
		}{
			{"a process that has ended", here(ended.Process.Pid), time.Second, runtime.GOOS != "linux"},
			{"a live process that is paused", here(os.Getppid()), time.Hour, runtime.GOOS == "linux"},
			{"this process", catalog.NewScopeName(), 0, true},
			{"a live run elsewhere", elsewhere(), time.Second, true},
			{"a silent run elsewhere", elsewhere(), time.Minute, false},
			{"a run elsewhere whose heartbeat Redis lost", elsewhere(), 0, true},
			{"an old run", "20200101abcdefghijkl", 0, false},
			{"a scope that no run made", "1", 0, true},
		}
		for _, row := range rows {
			_, err := b.Catalog.Private(row.scope).Source(0).Save(ctx, "1", &catalog.Item{ID: 1, PriceCents: 5})
			testbed.Must(t, err)
			testbed.Must(t, b.Redis.Set(ctx, b.RunName(row.scope)+":queue", "", 0).Err())
			if key := b.RunName(row.scope) + ":heartbeat"; row.lastBeat > 0 {
				testbed.Must(t, b.Heartbeat(ctx, row.scope))
				testbed.Must(t, b.Redis.PExpire(ctx, key, b.Redis.PTTL(ctx, key).Val()-row.lastBeat).Err())
			}
		}
		b.SweepLeftovers(ctx)
		scopes, err := b.Catalog.Scopes(ctx)
		testbed.Must(t, err)
		for _, row := range rows {
			testbed.Equal(t, "rows stay of "+row.what, slices.Contains(scopes, row.scope), row.stays)
			testbed.Equal(t, "keys stay of "+row.what, len(b.Redis.Keys(ctx, b.RunName(row.scope)+":*").Val()) > 0, row.stays)
		}
	})
}
