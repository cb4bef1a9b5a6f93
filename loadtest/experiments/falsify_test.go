package experiments

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/resultfile"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
)

// These tests show that every claim can fail. They follow All, so they cover a new experiment
// as soon as it is in the reference.

// withoutStrategy are the claims about a formula or about Redis itself. No cache takes part in them.
var withoutStrategy = []string{"mean-lead", "mean-refreshes", "worst-lead", "expiry-peak", "hash-tag"}

func withClaims() []Experiment {
	return slices.DeleteFunc(All(), func(e Experiment) bool { return len(e.finding(&run.Run{}).Claims) == 0 })
}

func published(t *testing.T, name string) run.Run {
	t.Helper()
	runs, err := resultfile.Open(filepath.Join("../../results/reference", name))
	testbed.Must(t, err)
	return *runs[0]
}

// answeringOnlyErrors is the arm as it would be had the service failed every request.
func answeringOnlyErrors(a run.Arm) run.Arm {
	a.Buckets = slices.Clone(a.Buckets)
	for i, b := range a.Buckets {
		a.Buckets[i] = run.Bucket{StartMS: b.StartMS, Outcomes: map[run.Outcome]int64{run.ServerError: b.Count(run.Outcomes...)}}
	}
	a.Totals = run.Totals{
		Requests: a.Totals.Requests, Outcomes: map[run.Outcome]int64{run.ServerError: a.Totals.Requests},
		Errors: map[string]int64{"connection refused": a.Totals.Requests}, OriginLoads: new(int64), PeakLoads: new(int64), OutdatedReads: new(int64),
	}
	return a
}

func TestNoClaimPassesOnAServiceThatAnswersOnlyErrors(t *testing.T) {
	for _, e := range withClaims() {
		measured := published(t, e.Name)
		for i, a := range measured.Arms {
			measured.Arms[i] = answeringOnlyErrors(a)
		}
		if len(measured.Arms) == 0 {
			continue // The next test covers it.
		}
		for _, claim := range e.finding(&measured).Claims {
			testbed.Equal(t, claim.ID, claim.Verdict, finding.Inconclusive)
			testbed.Contains(t, claim.Reason, "connection refused")
		}
		// A claim that only arms decide must fail by its own band too.
		measured.Values, measured.Series = nil, nil
		for _, claim := range e.judge(&results{run: &measured}).Claims {
			if claim.Verdict == finding.Reproduced {
				t.Errorf("%s holds with nothing but errors: %s", claim.ID, claim.Measured)
			}
		}
	}
}

func TestDeadBackendsLeaveEveryClaimInconclusive(t *testing.T) {
	backends, err := storage.Open(t.Context(), storage.Addresses{})
	testbed.Must(t, err)
	testbed.Must(t, backends.Close())
	for _, e := range withClaims() {
		measured, _ := Lab{Backends: backends, Quick: true}.Run(t.Context(), e)
		for _, claim := range e.finding(measured).Claims {
			if claim.Verdict != finding.Inconclusive && !slices.Contains(withoutStrategy, claim.ID) {
				t.Errorf("%s is %s: %s", claim.ID, claim.Verdict, claim.Measured)
			}
		}
	}
}

// A cache hides a dead Redis from its readers, so every step of this experiment succeeds.
func TestAHiddenFailureIsNotADifference(t *testing.T) {
	backends := lab.Open(t, storage.Addresses{Redis: "redis://" + testbed.Redis(t, "maxmemory 1").Addr})
	measured, err := Lab{Backends: backends, Quick: true}.Run(t.Context(), layers)
	testbed.Must(t, err)
	claim := layers.finding(measured).Claims[0]
	testbed.Equal(t, claim.ID, claim.Verdict, finding.Inconclusive)
	testbed.Contains(t, claim.Reason, "Redis: OOM")
}

func TestEveryClaimDiffersOnAWrongStrategy(t *testing.T) {
	backends := lab.Open(t, storage.Addresses{})
	others := published(t, "attack").Arms
	for _, e := range withClaims() {
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			reference := published(t, e.Name)
			standing := map[string]bool{}
			for _, claim := range e.judge(&results{run: &reference}).Claims {
				if !slices.Contains(withoutStrategy, claim.ID) {
					standing[claim.ID] = true
				}
			}
			try := func(change func(*run.Run)) {
				wrong := reference
				wrong.Arms, wrong.Values, wrong.Series = slices.Clone(wrong.Arms), maps.Clone(wrong.Values), maps.Clone(wrong.Series)
				change(&wrong)
				for _, claim := range e.judge(&results{run: &wrong}).Claims {
					if claim.Verdict == finding.Differs {
						delete(standing, claim.ID)
					}
				}
			}
			// Loading every arm again would take minutes. So each gets what another one measured.
			for i, own := range reference.Arms {
				for _, other := range slices.Concat(reference.Arms, others) {
					try(func(wrong *run.Run) {
						wrong.Arms[i].Totals, wrong.Arms[i].Buckets = other.Totals, other.Buckets
						if rates := reference.Series[other.Name]; rates != nil {
							wrong.Series[own.Name] = rates
						}
					})
				}
			}
			// The caches in this process really are replaced. The lab has no program to start, so
			// the experiment ends where its load would begin.
			for _, strategy := range []cache.Strategy{cache.Direct, cache.Leased, cache.Simple} {
				if len(standing) == 0 {
					return
				}
				measured, _ := Lab{Backends: backends, Quick: true, wrongStrategy: strategy}.Run(t.Context(), e)
				try(func(wrong *run.Run) {
					maps.Copy(wrong.Values, measured.Values)
					maps.Copy(wrong.Series, measured.Series)
				})
			}
			if len(standing) > 0 {
				t.Errorf("no wrong strategy made these differ: %v", slices.Sorted(maps.Keys(standing)))
			}
		})
	}
}
