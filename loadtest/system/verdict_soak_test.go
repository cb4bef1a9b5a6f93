//go:build unix && soak

package system

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/loadtest/ranking"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
)

var verdictSeeds = flag.Int("verdict.seeds", 5, "how many seeds must agree on each workload")

func backendFlags(backends storage.Addresses) []string {
	return []string{"--redis=" + backends.Redis, "--postgres=" + backends.Postgres}
}

func TestSoakCollapse(t *testing.T) {
	lab.OnBoth(t, func(t *testing.T, backends storage.Addresses) {
		measured, _ := saved(t, append(strings.Fields("attack simple coherent --db-capacity 40 --instances 2"), backendFlags(backends)...)...)
		testbed.Equal(t, "doubts", fmt.Sprint(measured.Doubts()), "[]")
		served := func(arm run.Arm) float64 {
			share := float64(arm.Totals.Codes[200]+arm.Totals.Codes[201]+arm.Totals.Codes[202]) / float64(arm.Totals.Requests)
			t.Logf("%s served %.1f%%, with a peak of %d loads", arm.Name, 100*share, *arm.Totals.PeakLoads)
			return share
		}
		if simple, coherent := served(measured.Arms[0]), served(measured.Arms[1]); simple >= 0.5 || coherent < 1 {
			t.Error("want simple under half, and coherent all")
		}
	})
}

// The seeds take turns, because the last criteria are latencies. TTL and load time are a
// third of the defaults, so that 8 s holds as many expiries as 24 s would.
func TestSoakSeedsAgreeOnTheBest(t *testing.T) {
	common := append(strings.Fields("attack all --instances 2 --rate 150 --duration 8s --ttl 1s --load-time 170ms"), backendFlags(lab.Real(t))...)
	for name, workload := range map[string]string{
		"one hot key":          "",
		"a few keys, written":  "--keys 10 --writes 2%",
		"many skewed, written": "--keys 1000 --zipf 1 --writes 1%",
	} {
		t.Run(name, func(t *testing.T) {
			var agreed []string
			for seed := range *verdictSeeds {
				words := slices.Concat(common, strings.Fields(workload), []string{"--seed", fmt.Sprint(seed + 1)})
				measured, _ := saved(t, words...)
				verdict := ranking.Of(measured)
				if t.Logf("seed %d: %s", seed+1, verdict.Answer); seed == 0 {
					agreed = verdict.Best
				}
				agreed = slices.DeleteFunc(agreed, func(name string) bool { return !slices.Contains(verdict.Best, name) })
			}
			if t.Logf("best on every seed: %v", agreed); len(agreed) == 0 {
				t.Error("the seeds agree on no strategy")
			}
		})
	}
}
