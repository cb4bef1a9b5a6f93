package experiments_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/experiments"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/resultfile"
	"github.com/stampede/stampede/loadtest/run"
)

const reference = "../../results/reference"

func referenceRuns(t *testing.T) (runs []*run.Run) {
	for _, e := range experiments.All() {
		opened, err := resultfile.Open(filepath.Join(reference, e.Name))
		testbed.Must(t, err)
		runs = append(runs, opened...)
	}
	return runs
}

func TestTheReferenceOpensWithoutItsAttack(t *testing.T) {
	runs, err := resultfile.Open(reference)
	testbed.Must(t, err)
	testbed.Equal(t, "runs", len(runs), len(experiments.All()))
}

func TestSavedRunsGiveThePublishedVerdicts(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(reference, "claims.json"))
	testbed.Must(t, err)
	var published []finding.Claim
	testbed.Must(t, json.Unmarshal(data, &published))
	judged := claimsOf(t, referenceRuns(t)...)
	if len(judged) != len(published) {
		t.Fatalf("%d claims were judged, and %d are published", len(judged), len(published))
	}
	for i, claim := range judged {
		testbed.Equal(t, "claim", claim, published[i])
	}
}

func TestDoubtfulRunsGetNoVerdict(t *testing.T) {
	speedClaims := map[string]bool{"latency-formula": true, "memory-beats-database": true, "json-in-redis-gains-little": true, "hybrid-near-memory": true}
	everyClaim := func(string) bool { return true }
	for name, test := range map[string]struct {
		spoil        func(*run.Run)
		inconclusive func(id string) bool
	}{
		"interrupted": {func(measured *run.Run) { measured.Interrupted = true }, everyClaim},
		"lagged": {func(measured *run.Run) {
			measured.Arms = append(measured.Arms, run.Arm{Totals: run.Totals{Lagged: true}})
		}, everyClaim},
		"embedded": {func(measured *run.Run) { measured.Environment.Redis = run.Embedded }, func(id string) bool { return speedClaims[id] }},
	} {
		t.Run(name, func(t *testing.T) {
			runs := referenceRuns(t)
			for _, measured := range runs {
				test.spoil(measured)
			}
			for _, claim := range claimsOf(t, runs...) {
				testbed.Equal(t, claim.ID+" is inconclusive", claim.Verdict == finding.Inconclusive, test.inconclusive(claim.ID))
			}
		})
	}
}

func TestTheReferenceStaysSmall(t *testing.T) {
	var size int64
	testbed.Must(t, filepath.Walk(reference, func(_ string, file os.FileInfo, err error) error {
		if err == nil && !file.IsDir() {
			size += file.Size()
		}
		return err
	}))
	if size >= 2_500_000 {
		t.Errorf("the reference takes %d bytes: renew it with make reference", size)
	}
}
