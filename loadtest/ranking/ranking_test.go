package ranking

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/loadtest/run"
)

type outcomes = map[run.Outcome]int64

// armOf has 10,000 requests after a warm-up of misses. Those not given are hits.
func armOf(strategy string, loads int64, steady outcomes, changes ...func(*run.Arm)) run.Arm {
	after := run.Bucket{StartMS: 1000, Loads: loads, Outcomes: outcomes{run.Hit: 10_000}}
	for outcome, n := range steady {
		after.Outcomes[outcome], after.Outcomes[run.Hit] = n, after.Outcomes[run.Hit]-n
	}
	arm := run.Arm{
		Name: strategy, Strategy: strategy, Settings: new(run.DefaultSettings()), Workload: run.DefaultWorkload(), Instances: 1, WarmupMS: 1000,
		Buckets: []run.Bucket{{Outcomes: outcomes{run.Miss: 500}, Loads: 1}, after},
		Totals: run.Totals{
			Requests: 10_500, Outcomes: after.Outcomes, OriginLoads: new(loads + 1), PeakLoads: new(int64(1)), OutdatedReads: new(int64),
			Steady: run.Latency{P50MS: 0.4},
		},
	}
	for _, change := range changes {
		change(&arm)
	}
	return arm
}

func written(a *run.Arm)        { a.Workload.Writes = 0.02 }
func writtenOutside(a *run.Arm) { a.Workload.OutsideWrites = 0.02 }
func shedding(a *run.Arm) {
	a.Totals.Errors = map[string]int64{"503 overloaded: shed by the limit of 256 loads": a.Totals.Outcomes[run.ServerError]}
}

func rank(arms ...run.Arm) Ranking { return Of(&run.Run{Arms: arms}) }

func mentions(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from: %s", want, text)
		}
	}
}

func TestTheBest(t *testing.T) {
	for name, c := range map[string]struct {
		want string
		arms []run.Arm
	}{
		"failures outweigh loads": {"direct", []run.Arm{
			armOf("locked", 9, outcomes{run.ServerError: 100}), armOf("direct", 10_000, outcomes{run.Miss: 10_000})}},
		"a shared load blocks no more than one's own": {"locked", []run.Arm{
			armOf("locked", 8, outcomes{run.Miss: 8, run.Waited: 1992}), armOf("simple", 2000, outcomes{run.Miss: 2000})}},
		"a refresh inside the request blocks it": {"swr", []run.Arm{
			armOf("probabilistic", 80, outcomes{run.Early: 80}), armOf("swr", 80, outcomes{run.Early: 80})}},
		"the warm-up is left out": {"hybrid swr", []run.Arm{
			armOf("hybrid", 0, nil, func(a *run.Arm) { a.Buckets[0].Loads = 500 }), armOf("swr", 0, nil)}},
		"the peak is not": {"memory", []run.Arm{
			armOf("simple", 0, nil, func(a *run.Arm) { *a.Totals.PeakLoads = 250 }), armOf("memory", 0, nil)}},
		"noise is a tie, whatever the guarantees": {"coherent memory", []run.Arm{
			armOf("memory", 1100, outcomes{run.Miss: 1100}), armOf("coherent", 1000, outcomes{run.Miss: 1000})}},
		"coherent can lose on reads": {"swr", []run.Arm{
			armOf("coherent", 9, outcomes{run.Waited: 900}, written), armOf("swr", 9, outcomes{run.Waited: 300}, written)}},
		"coherent can lose on writes": {"leased", []run.Arm{
			armOf("coherent", 9, nil, written, func(a *run.Arm) { a.Totals.Writes.P50MS = 40 }), armOf("leased", 9, nil, written)}},
		"luck makes no strategy safe": {"leased", []run.Arm{
			armOf("singleflight", 9, nil, written), armOf("write-through", 0, nil, written), armOf("write-behind", 0, nil, written),
			armOf("leased", 900, outcomes{run.Miss: 900}, written)}},
		"nor does a broken promise": {"leased", []run.Arm{
			armOf("coherent", 9, nil, written, func(a *run.Arm) { *a.Totals.OutdatedReads = 1 }), armOf("leased", 900, outcomes{run.Miss: 900}, written)}},
		"outside writes need a feed": {"coherent", []run.Arm{
			armOf("hybrid", 0, nil, writtenOutside), armOf("coherent", 900, outcomes{run.Miss: 900}, writtenOutside,
				func(a *run.Arm) { *a.Totals.OutdatedReads, a.Totals.BrieflyOutdated = 7, 7 })}},
	} {
		for range 2 { // The order of the arms must not matter.
			r := rank(c.arms...)
			if got := strings.Join(slices.Sorted(slices.Values(r.Best)), " "); got != c.want {
				t.Errorf("%s: the best is %q, want %q: %s", name, got, c.want, r.Reason)
			}
			slices.Reverse(c.arms)
		}
	}
}

func TestPlacesAndThoseApartSayWhy(t *testing.T) {
	r := rank(armOf("memory", 10, nil, written, func(a *run.Arm) { *a.Totals.OutdatedReads = 30 }), armOf("simple", 900, outcomes{run.Miss: 900}, written),
		armOf("swr", 500, outcomes{run.Miss: 500}, written), armOf("leased", 500, outcomes{run.Miss: 500}, written),
		armOf("coherent", 500, outcomes{run.ServerError: 200}, written, shedding))
	var places []string
	for _, place := range append(r.Places, r.Apart...) {
		places = append(places, fmt.Sprint(place.Rank, " ", place.Name, " ", place.Standing))
	}
	mentions(t, strings.Join(places, "\n"), "1 swr best\n1 leased best\n3 coherent behind swr on failed requests: 1.9% against 0% (503 overloaded: shed by the limit of 256 loads)",
		"0 memory can serve outdated reads (30 outdated here); would save on blocked reads: 0% against 5%", "0 simple can serve outdated reads; would save nothing")
	mentions(t, r.Reason, "swr and leased tie for best", "coherent is behind")
}

func TestTheReasonSaysWhatTheRunCouldNotShow(t *testing.T) {
	mentions(t, rank(armOf("memory", 0, nil, func(a *run.Arm) { a.Settings.TTL = time.Hour })).Reason,
		"Nothing expired during the run", "no writes", "With writes, memory could")
	if reason := rank(armOf("leased", 9, nil, written)).Reason; strings.Contains(reason, "Nothing expired") || strings.Contains(reason, "no writes") {
		t.Errorf("a false caveat: %s", reason)
	}
}

func TestSpeedCountsOnlyOnRealBackends(t *testing.T) {
	measured := &run.Run{Arms: []run.Arm{armOf("coherent", 9, nil), armOf("swr", 9, nil, func(a *run.Arm) { a.Totals.Steady.P50MS = 9 })}}
	mentions(t, Of(measured).Reason, "coherent fits this workload best", "swr is behind coherent on median read time")
	measured.Environment.Redis = run.Embedded
	mentions(t, Of(measured).Reason, "coherent and swr tie", "Speed was not compared")
}

func TestABrokenRunGetsNoRanking(t *testing.T) {
	every := func(change func(*run.Arm)) func(*run.Run) {
		return func(r *run.Run) { change(&r.Arms[0]); change(&r.Arms[1]) }
	}
	for why, spoil := range map[string]func(*run.Run){
		"the run was interrupted":        func(r *run.Run) { r.Interrupted = true },
		"the generator lagged":           func(r *run.Run) { r.Arms[1].Totals.Lagged = true },
		"the generator dropped requests": func(r *run.Run) { r.Arms[1].Totals.Outcomes[run.GeneratorError] = 1 },
		"Redis: OOM. Also: the generator lagged": func(r *run.Run) {
			r.Arms[0].Totals.Lagged, r.Arms[1].Failures = true, []string{"Redis: OOM"}
		},
		"reads went past Redis":                                                    func(r *run.Run) { r.Arms[1].Buckets[1].Outcomes[run.Bypass] = 9 },
		"the strategies ran on different":                                          func(r *run.Run) { r.Environment.Redis = "embedded / 7.0.15" },
		"the workloads were unequal: simple had":                                   func(r *run.Run) { r.Arms[1].Workload.Keys = 9 },
		"the workloads were unequal: simple had 10,500 requests, and memory had 2": func(r *run.Run) { r.Arms[1].Totals.Requests = 2 },
		"the workloads were unequal: with --clients":                               every(func(a *run.Arm) { a.Workload.Clients = 1 }),
		"the settings were unequal":                                                func(r *run.Run) { r.Arms[1].Settings.TTL = time.Hour },
		"the fleets were unequal":                                                  func(r *run.Run) { r.Arms[1].Instances = 3 },
		"the faults were unequal":                                                  func(r *run.Run) { r.Arms[1].Marks = []run.Mark{{Label: "Redis cut"}} },
		"the run was too short":                                                    every(func(a *run.Arm) { a.Buckets[1].Outcomes[run.Hit] = 99 }),
		"the loads of memory were not counted":                                     func(r *run.Run) { r.Arms[1].Totals.PeakLoads = nil },
		"the workload has writes":                                                  every(written),
		"no strategy was measured":                                                 func(r *run.Run) { r.Arms = nil },
		"no strategy that is safe for this workload can serve it: even memory failed 10% of its requests (503 overloaded: shed by the limit of 256 loads)": every(
			func(a *run.Arm) { a.Totals.Outcomes[run.ServerError] = 1050; shedding(a) }),
	} {
		measured := &run.Run{Arms: []run.Arm{armOf("simple", 9, nil), armOf("memory", 9, nil)}}
		spoil(measured)
		if r := Of(measured); r.Best == nil || len(r.Best)+len(r.Places) > 0 || !strings.HasPrefix(r.Reason, "No ranking: "+why) {
			t.Errorf("want no ranking because %s, got %v: %s", why, r.Best, r.Reason)
		}
	}
}

func TestAFaultThatWasAskedForIsNoDoubt(t *testing.T) {
	cut := func(a *run.Arm) { a.Marks = []run.Mark{{Label: "Redis cut"}} }
	r := rank(armOf("simple", 3000, outcomes{run.Bypass: 2000, run.ServerError: 2000}, cut), armOf("coherent", 9, outcomes{run.Bypass: 9, run.ServerError: 1000}, cut))
	if !slices.Equal(r.Best, []string{"coherent"}) {
		t.Error(r.Reason)
	}
}
