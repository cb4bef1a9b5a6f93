//go:build unix && soak

package system

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest"
	"github.com/stampede/stampede/loadtest/report"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
)

var (
	soakDuration    = flag.Duration("soak.duration", 10*time.Minute, "how long the steady load lasts")
	soakRate        = flag.Float64("soak.rate", 5000, "its requests per second, over both strategies")
	soakOut         = flag.String("soak.out", "", "a new or empty folder for its report, as an absolute path")
	chaosOperations = flag.Int64("chaos.operations", 1_000_000, "how many operations coherent must answer under faults")
	chaosSeed       = flag.Uint64("chaos.seed", 2, "the seed of those operations and faults")
)

func TestSoakChaos(t *testing.T) { chaosArms(t, *chaosSeed, *chaosOperations, 0) }

// slack is how far a figure may rise, beyond a quarter, and still be flat. Pools
// fill up at their own pace, and the runner keeps a bucket for each 100 ms.
var slack = map[string]float64{
	"go_memstats_next_gc_bytes":     16 << 20, // follows the live heap, without its sawtooth
	"process_resident_memory_bytes": 32 << 20,
	"go_goroutines":                 100,
	"process_open_fds":              100,
}

func TestSoakSteadyLoad(t *testing.T) {
	backends := testbed.Open(t, testbed.Real(t))
	instances := serve(t, backends.Addresses, 3)
	out := *soakOut
	if out == "" {
		out = t.TempDir()
	}
	out, err := loadtest.NewFolder(out, "")
	testbed.Must(t, err)

	settings := storage.DefaultSettings()
	settings.LoadTime = 5 * time.Millisecond
	workload := loadtest.Workload{Rate: *soakRate / 2, Duration: *soakDuration, Keys: 1000, Zipf: 1, Writes: 0.01, Seed: 1}
	var plans []loadtest.Plan
	for _, strategy := range []cache.Strategy{cache.Hybrid, cache.Coherent} {
		plans = append(plans, loadtest.Plan{Strategy: strategy, Settings: settings, Workload: workload, Targets: instances.URLs()})
	}
	run := loadtest.NewRun(loadtest.Command(slices.Concat([]string{"attack", "hybrid", "coherent", "--instances", "3"}, settings.Flags(), workload.Flags())...), backends.Environment)
	done := make(chan error, 1)
	go func() {
		var err error
		run.Arms, err = loadtest.Attack(t.Context(), plans...)
		done <- err
	}()

	const samples = 40
	type gauge struct{ process, metric string }
	series := map[gauge][]float64{}
	tick := time.NewTicker(*soakDuration / (samples + 1))
	for range samples {
		<-tick.C
		processes := map[string]map[string]float64{"runner": ownMetrics()}
		for i, instance := range instances {
			processes[fmt.Sprint("instance ", i+1)] = testbed.Metrics(t, instance.URL)
		}
		for process, metrics := range processes {
			for metric := range slack {
				if value, ok := metrics[metric]; ok {
					series[gauge{process, metric}] = append(series[gauge{process, metric}], value)
				}
			}
		}
	}
	testbed.Must(t, <-done)
	testbed.Must(t, run.Save(out))
	testbed.Must(t, report.WriteRun(out, run))
	report.Table(t.Output(), run)

	for _, process := range []string{"instance 1", "instance 2", "instance 3", "runner"} {
		for _, metric := range slices.Sorted(maps.Keys(slack)) {
			values := series[gauge{process, metric}]
			if values == nil && process == "runner" {
				continue
			}
			// The first quarter is the warm-up.
			early, late := median(values[samples/4:samples/2]), median(values[3*samples/4:])
			t.Logf("%-10s %-30s second quarter %10.0f, last %10.0f", process, metric, early, late)
			if late > 1.25*early+slack[metric] {
				t.Errorf("%s: %s grew", process, metric)
			}
		}
	}
	for _, arm := range run.Arms {
		totals := arm.Totals
		t.Logf("%s: %d requests, %d writes, %d outdated reads, errors %v", arm.Name, totals.Requests, totals.Outcomes[loadtest.Write], *totals.OutdatedReads, totals.Errors)
		testbed.Equal(t, arm.Name+"'s outdated reads", *totals.OutdatedReads, 0)
		if totals.Rate < 0.999*workload.Rate || totals.Outcomes[loadtest.Write] == 0 {
			t.Errorf("%s answered %.0f of %.0f req/s without error, or took no write", arm.Name, totals.Rate, workload.Rate)
		}
	}
}

// ownMetrics are the runner's, which is this process.
func ownMetrics() map[string]float64 {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return map[string]float64{"go_memstats_next_gc_bytes": float64(memory.NextGC), "go_goroutines": float64(runtime.NumGoroutine())}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
