package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/stampede/stampede/loadtest/run"
)

func with(arm run.Arm, change func(*run.Totals)) run.Arm {
	change(&arm.Totals)
	return arm
}

func TestRank(t *testing.T) {
	for name, c := range map[string]struct {
		arms []run.Arm
		want string
	}{
		"one error outweighs any loads": {[]run.Arm{
			with(armOf("locked", 9), func(t *run.Totals) { t.Outcomes[run.ServerError] = 1 }), armOf("direct", 15_000),
		}, "direct locked"},
		"the generator's errors do not count": {[]run.Arm{
			armOf("direct", 15_000), with(armOf("locked", 9), func(t *run.Totals) { t.Outcomes[run.GeneratorError] = 1 }),
		}, "locked direct"},
		"one outdated read outweighs any loads": {[]run.Arm{
			with(armOf("memory", 9), func(t *run.Totals) { *t.OutdatedReads = 1 }), armOf("simple", 2003),
		}, "simple memory"},
		"waiting decides between like loads": {[]run.Arm{
			with(armOf("locked", 9), func(t *run.Totals) { *t.Waited = 2244 }), armOf("simple", 2003), armOf("swr", 11),
		}, "swr locked simple"},
		"p99 outweighs guarantees": {[]run.Arm{
			with(armOf("coherent", 9), func(t *run.Totals) { t.Steady.P99MS = 400 }), armOf("memory", 9),
		}, "memory coherent"},
		"guarantees break a near-tie": {[]run.Arm{armOf("memory", 100), armOf("coherent", 120)}, "coherent memory"},
		"unknown is not zero": {[]run.Arm{
			with(armOf("locked", 0), func(t *run.Totals) { t.OriginLoads = nil }), armOf("simple", 2003),
		}, "simple locked"},
		"an arm that sent nothing is left out": {[]run.Arm{
			with(armOf("locked", 0), func(t *run.Totals) { t.Requests = 0 }), armOf("simple", 2003),
		}, "simple"},
	} {
		for range 2 { // The order of the arms must not matter.
			var got []string
			for _, place := range Rank(runOf(c.arms...)).Places {
				got = append(got, place.Arm.Name)
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("%s: got %v, want %s", name, got, c.want)
			}
			slices.Reverse(c.arms)
		}
	}
}

func TestRankingEndsWithFiguresAndRisks(t *testing.T) {
	wantInOrder(t, Rank(runOf(armOf("simple", 2003), armOf("write-behind", 9))).String(),
		"1. write-behind", "2. simple", "write-behind fits this workload best", "9 origin loads", "p99 of 2 ms",
		"behind on origin loads: 2,003 against 9", "can lose a write")
	wantInOrder(t, Rank(runOf()).String(), "nothing to rank")
}
