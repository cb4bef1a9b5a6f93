package experiments_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest"
	"github.com/stampede/stampede/loadtest/experiments"
	"github.com/stampede/stampede/storage"
)

const reference = "../../results/reference"

func referenceRuns(t *testing.T) (runs []*loadtest.Run) {
	for _, e := range experiments.All() {
		opened, err := loadtest.Open(filepath.Join(reference, e.Name))
		testbed.Must(t, err)
		runs = append(runs, opened...)
	}
	return runs
}

func TestTheReferenceOpensWithoutItsAttack(t *testing.T) {
	runs, err := loadtest.Open(reference)
	testbed.Must(t, err)
	testbed.Equal(t, "runs", len(runs), len(experiments.All()))
}

func TestSavedRunsGiveThePublishedVerdicts(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(reference, "claims.json"))
	testbed.Must(t, err)
	var published []loadtest.Claim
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
		spoil        func(*loadtest.Run)
		inconclusive func(id string) bool
	}{
		"interrupted": {func(run *loadtest.Run) { run.Interrupted = true }, everyClaim},
		"lagged": {func(run *loadtest.Run) {
			run.Arms = append(run.Arms, loadtest.Arm{Totals: loadtest.Totals{Lagged: true}})
		}, everyClaim},
		"embedded": {func(run *loadtest.Run) { run.Environment.Redis = storage.Embedded }, func(id string) bool { return speedClaims[id] }},
	} {
		t.Run(name, func(t *testing.T) {
			runs := referenceRuns(t)
			for _, run := range runs {
				test.spoil(run)
			}
			for _, claim := range claimsOf(t, runs...) {
				testbed.Equal(t, claim.ID+" is inconclusive", claim.Verdict == loadtest.Inconclusive, test.inconclusive(claim.ID))
			}
		})
	}
}
