package cache_test

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// filtered is a fleet with a Bloom filter that is ready. It counts the builds.
func filtered(t *testing.T, strategy cache.Strategy) (r *rig, builds *atomic.Int64) {
	t.Parallel()
	r, builds = newRig(t, standalone(t), strategy), new(atomic.Int64)
	r.withBloom(func(ctx context.Context) ([]string, error) {
		builds.Add(1)
		return r.origin.keys(ctx)
	})
	testbed.Must(t, r.config.Bloom.Build(t.Context()))
	return r, builds
}

func TestBloomIsSharedWhateverTheCapacity(t *testing.T) {
	r, _ := filtered(t, cache.Direct)
	small := r.start()
	r.config.Bloom = cache.NewBloom(r.servers.admin, r.config.Name, 50_000, r.origin.keys)
	defer r.config.Bloom.Close()
	large := r.start()
	r.awaitFiltering(large)
	small.write("a", 2)
	large.write("b", 3)
	large.want("a", 2)
	small.want("b", 3)
}

func TestBloomTakesManyKeysAndKeepsItsShareOfFalsePositives(t *testing.T) {
	r, _ := filtered(t, cache.Direct)
	a := r.start()
	var added, others []string
	for i := range 1000 {
		added, others = append(added, "in"+strconv.Itoa(i)), append(others, "out"+strconv.Itoa(i))
		r.origin.set(added[i], 1)
	}
	testbed.Must(t, a.InvalidateMany(t.Context(), added))
	found, err := a.GetMany(t.Context(), append(added, others...))
	testbed.Must(t, err)
	testbed.Equal(t, "keys found", len(found), 1000)
	if passed := a.Stats().Loads - 1000; passed > 15 {
		t.Fatalf("%d of 1,000 absent keys passed", passed)
	}
}

func TestBloomOutlivesABackup(t *testing.T) {
	r, builds := filtered(t, cache.Direct)
	backup := exec.CommandContext(t.Context(), testbed.Program(t, "redis-cli"), "-u", "redis://"+r.servers.masters[0].Addr, "--rdb", filepath.Join(t.TempDir(), "backup.rdb"))
	testbed.Must(t, backup.Run())
	r.awaitFiltering(r.start())
	testbed.Equal(t, "builds", builds.Load(), 1)
}

func TestBloomHidesNoKeyOfAWriterWhoDiesDuringARebuild(t *testing.T) {
	r, _ := filtered(t, cache.Direct)
	reader := r.start()
	_ = reader.Update(t.Context(), []string{"new"}, func(ctx context.Context) error {
		r.servers.admin.Del(ctx, r.redisKeys("{bloom}")...) // as when it expires
		if err := r.config.Bloom.Build(ctx); err != nil {
			t.Error(err)
		}
		r.origin.set("new", 2)
		// The writer has done nothing since its commit.
		if got := reader.read(ctx, "new"); got.value != 2 {
			t.Errorf("read %+v", got)
		}
		return nil
	})
}

func TestBloomIsNotRebuiltAtEveryClear(t *testing.T) {
	r, builds := filtered(t, cache.Coherent)
	a := r.start()
	const clears = 40
	for i := range clears {
		r.origin.set(strconv.Itoa(i), 2)
		testbed.Must(t, a.Clear(t.Context()))
		a.want(strconv.Itoa(i), 2)
	}
	if builds.Load() > clears/4 {
		t.Fatalf("%d builds for %d clears", builds.Load(), clears)
	}
	r.awaitFiltering(a)
}

func TestBloomLogsABuildThatFails(t *testing.T) {
	t.Parallel()
	r := newRig(t, standalone(t), cache.Direct)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	testbed.Must(t, err)
	defer log.Close()
	r.config.Logger = slog.New(slog.NewTextHandler(log, nil))
	r.withBloom(func(context.Context) ([]string, error) { return nil, errOriginDown }).start().want("k", 1)
	testbed.Eventually(t, "the failure is logged", func() bool {
		text, _ := os.ReadFile(log.Name())
		return strings.Contains(string(text), errOriginDown.Error())
	})
}
