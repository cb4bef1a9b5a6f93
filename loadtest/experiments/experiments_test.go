package experiments_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/loadtest/experiments"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
)

// claimIDs are public, as the ids in claims.json.
var claimIDs = strings.Fields(`
	cold-burst burst-period no-miss-after-warmup beta-2-refreshes-more prewarm rare-key
	mean-lead mean-refreshes worst-lead
	naive-100 singleflight-1 singleflight-per-instance lock-1 lock-holder-dies nobody-waits stale-if-error
	cache-aside-2-reads write-through-0-reads write-around-diverges write-behind-2-writes write-behind-loses
	stale-fill lease-refuses-fill set-on-write-reorders delete-first-refills lease-cuts-peak
	fivefold latency-formula expiry-peak negative-caching bloom local-cache copies hash-tag big-key-traffic
	staleness-adds database-takes-all limit-protects cold-restart gutter modulo-moves-most consistent-moves-1-nth
	memory-beats-database json-in-redis-gains-little hybrid-near-memory
	memory-goes-outdated hybrid-stays-current hybrid-without-redis memory-per-instance`)

func claimsOf(t *testing.T, runs ...*run.Run) (claims []finding.Claim) {
	t.Helper()
	findings, err := experiments.Judge(runs...)
	testbed.Must(t, err)
	for _, found := range findings {
		claims = append(claims, found.Claims...)
	}
	return claims
}

func measure(t *testing.T, backends *storage.Backends, names ...string) (runs []*run.Run) {
	t.Helper()
	chosen, err := experiments.Select(names...)
	testbed.Must(t, err)
	for _, e := range chosen {
		measured, err := experiments.Lab{Backends: backends, Quick: true}.Run(t.Context(), e)
		testbed.Must(t, err)
		runs = append(runs, measured)
	}
	return runs
}

func TestNothingMeasuredLeavesEveryClaimInconclusive(t *testing.T) {
	var runs []*run.Run
	for _, e := range experiments.All() {
		runs = append(runs, &run.Run{Experiment: e.Name})
	}
	var ids []string
	for _, claim := range claimsOf(t, runs...) {
		ids = append(ids, claim.ID)
		testbed.Equal(t, claim.ID, claim.Verdict, finding.Inconclusive)
	}
	if !slices.Equal(ids, claimIDs) {
		t.Errorf("the claims are %v, want %v", ids, claimIDs)
	}
}

// These experiments are gated or counted, so a busy machine cannot sway them.
func TestUntimedExperimentsReproduce(t *testing.T) {
	lab.OnBoth(t, func(t *testing.T, addresses storage.Addresses) {
		for _, claim := range claimsOf(t, measure(t, lab.Open(t, addresses), "races", "resharding")...) {
			testbed.Equal(t, claim.ID+" with "+claim.Measured, claim.Verdict, finding.Reproduced)
		}
	})
}

func TestABrokenStrategyChangesTheVerdict(t *testing.T) {
	backends := lab.Open(t, storage.Addresses{})
	backends.Redis.AddHook(neverRevoke{})
	var differing []string
	for _, claim := range claimsOf(t, measure(t, backends, "races")...) {
		if claim.Verdict == finding.Differs {
			differing = append(differing, claim.ID)
			testbed.Contains(t, claim.Reason, "cache 100, database 120")
		}
	}
	testbed.Equal(t, "claims that differ", strings.Join(differing, " "), "lease-refuses-fill")
}

// neverRevoke breaks leased: its writes delete the value, but hold another key
// than the one with the fill lease.
type neverRevoke struct{}

func (neverRevoke) DialHook(next redis.DialHook) redis.DialHook { return next }

func (neverRevoke) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (neverRevoke) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		// Of the scripts with two keys, only the hold's sets "wasHeld".
		if args := command.Args(); command.Name() == "evalsha" && args[2] == 2 {
			command.SetErr(noScript{}) // The cache then sends the source.
			return command.Err()
		} else if command.Name() == "eval" && strings.Contains(args[1].(string), "wasHeld") {
			args[4] = args[3].(string) + ":elsewhere"
		}
		return next(ctx, command)
	}
}

// noScript is Redis's answer to a hash that it does not know.
type noScript struct{}

func (noScript) Error() string { return "NOSCRIPT" }
func (noScript) RedisError()   {}

func TestUnknownExperimentNamesTheValidOnes(t *testing.T) {
	_, err := experiments.Select("stampedes")
	if err == nil {
		t.Fatal("an unknown experiment was selected")
	}
	testbed.Contains(t, err.Error(), "stampede, xfetch")
}
