//go:build linux && soak

package system

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/loadtest/fleet"
	"github.com/stampede/stampede/loadtest/run"
)

var (
	soakDuration    = flag.Duration("soak.duration", 10*time.Minute, "how long the two long attacks last")
	soakRate        = flag.Float64("soak.rate", 5000, "the steady load's requests per second, over both strategies")
	plotRate        = flag.Float64("soak.plot-rate", 100, "the rate for each strategy of the default attack")
	soakOut         = flag.String("soak.out", "../../results/soak", "where each long attack leaves a folder with its plots")
	chaosOperations = flag.Int64("chaos.operations", 1_000_000, "how many operations coherent must answer under faults")
	chaosSeed       = flag.Uint64("chaos.seed", 2, "the seed of those operations and faults")
)

func TestSoakSteadyLoad(t *testing.T) {
	measured := longAttack(t, 3, "hybrid", "coherent", "--rate", fmt.Sprint(*soakRate/2),
		"--keys", "1000", "--zipf", "1", "--writes", "1%", "--load-time", "5ms")
	for _, arm := range measured.Arms {
		testbed.Equal(t, arm.Name+"'s outdated reads", *arm.Totals.OutdatedReads, 0)
		testbed.Equal(t, arm.Name+" took writes", arm.Totals.Outcomes[run.Write] > 0, true)
	}
}

func TestSoakDefaultAttack(t *testing.T) {
	longAttack(t, 1, "--rate", fmt.Sprint(*plotRate))
}

const residentMemory = "process_resident_memory_bytes"

// slack is how far a figure may rise, beyond a quarter, and still be flat. Pools
// fill up at their own pace, and the runner keeps a bucket for each 100 ms.
var slack = map[string]float64{
	"go_memstats_next_gc_bytes": 16 << 20, // follows the live heap, without its sawtooth
	residentMemory:              32 << 20,
	"go_goroutines":             100,
	"process_open_fds":          100,
}

// longAttack runs `stampede attack` on instances over real servers. It wants the
// whole rate answered, and no growth in the runner or in any instance.
func longAttack(t *testing.T, count int, args ...string) *run.Run {
	instances := serve(t, lab.Real(t), count)
	parent, err := filepath.Abs(filepath.Join(*soakOut, t.Name()))
	testbed.Must(t, err)
	out, err := run.NewFolder(parent)
	testbed.Must(t, err)
	args = slices.Concat([]string{"attack"}, args, []string{"--duration", soakDuration.String(), "--out", out})
	for _, url := range instances.URLs() {
		args = append(args, "--target", url)
	}
	attack := start(t, command(t, stampede(t), args...))
	attack.await("Loading")
	series := sample(t, attack, instances)
	attack.exits(0)
	t.Log("\n" + attack.await(`(?s)(?:.*left\n)?(.*)`)[1])

	for _, g := range slices.SortedFunc(maps.Keys(series), func(a, b gauge) int { return slices.Compare(a[:], b[:]) }) {
		// The first quarter is the warm-up.
		early, late := run.Median(series[g][samples/4:samples/2]), run.Median(series[g][3*samples/4:])
		t.Logf("%-10s %-30s second quarter %10.0f, last %10.0f", g[0], g[1], early, late)
		if late > 1.25*early+slack[g[1]] {
			t.Errorf("%s: %s grew", g[0], g[1])
		}
	}
	measured := open(t, out)
	for _, arm := range measured.Arms {
		if arm.Totals.Rate < 0.999*arm.Workload.Rate {
			t.Errorf("%s answered %.0f of %.0f req/s without error", arm.Name, arm.Totals.Rate, arm.Workload.Rate)
		}
	}
	return measured
}

// gauge is a process and one of its metrics.
type gauge [2]string

const samples = 40

func sample(t *testing.T, attack *process, instances fleet.Fleet) map[gauge][]float64 {
	series := map[gauge][]float64{}
	add := func(g gauge, value float64) { series[g] = append(series[g], value) }
	tick := time.NewTicker(*soakDuration / (samples + 2))
	for range samples {
		<-tick.C
		var pages, resident int
		_, err := fmt.Sscan(readFile(t, fmt.Sprintf("/proc/%d/statm", attack.Process.Pid)), &pages, &resident)
		testbed.Must(t, err)
		add(gauge{"runner", residentMemory}, float64(resident*os.Getpagesize()))
		for i, instance := range instances {
			metrics := testbed.Metrics(t, instance.URL)
			for metric := range slack {
				if metrics[metric] == 0 {
					t.Fatalf("an instance does not report %s", metric)
				}
				add(gauge{fmt.Sprint("instance ", i+1), metric}, metrics[metric])
			}
		}
	}
	return series
}
