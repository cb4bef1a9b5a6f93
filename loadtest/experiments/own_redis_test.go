package experiments_test

import (
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/loadtest/experiments"
	"github.com/stampede/stampede/storage"
)

func titleOf(t *testing.T, experiment string) (title string, values map[string]float64) {
	t.Helper()
	runs := measure(t, lab.Open(t, storage.Addresses{}), experiment)
	findings, err := experiments.Judge(runs...)
	testbed.Must(t, err)
	return findings[0].Title, runs[0].Values
}

func TestOnlyStatsSeesAHotKeyInLocalMemory(t *testing.T) {
	testbed.Program(t, "redis-server")
	title, _ := titleOf(t, "finding-hot-keys")
	testbed.Equal(t, "the finding", title, "Stats finds the hot key under both strategies, and redis-cli --hotkeys only under simple")
}

func TestASmallRedisEvictsOrRefuses(t *testing.T) {
	testbed.Program(t, "redis-server")
	_, values := titleOf(t, "eviction")
	if values["reads_per_second"] < 50 {
		t.Skip("the machine was too busy to fill Redis")
	}
	if values["3mb allkeys-lru ttl 8 evicted"] == 0 || values["64mb allkeys-lru ttl 8 evicted"] != 0 ||
		values["3mb noeviction ttl 8 refused"] == 0 || values["3mb noeviction ttl 8 failed"] != 0 {
		t.Errorf("got %v", values)
	}
}

func TestWithoutRedisProgramsNothingIsMadeUp(t *testing.T) {
	t.Setenv("PATH", "")
	for _, experiment := range []string{"eviction", "finding-hot-keys"} {
		title, _ := titleOf(t, experiment)
		testbed.Contains(t, title, "Not measured: it needs redis-server")
	}
}
