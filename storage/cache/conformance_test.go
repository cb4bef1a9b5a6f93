package cache_test

import (
	"slices"
	"testing"

	"github.com/stampede/stampede/storage/cache"
)

// rule is one test of the conformance suite, with the strategies that it binds.
type rule struct {
	name  string
	binds func(cache.Profile) bool
	test  func(*testing.T, *rig)
}

// rules run on every arrangement of servers.
var rules = []rule{
	{"reads and writes", all, readsAndWrites},
	{"odd keys", all, oddKeys},
	{"large values", all, largeValues},
	{"closed", all, closed},
	{"writes are shared", promising(cache.SharedWrites), writesAreShared},
	{"update", durable, update},
	{"page", all, page},
	{"invalidate many", both(durable, promising(cache.SharedWrites)), invalidateMany},
	{"tags", grouping, tags},
	{"check passes", all, checkPasses},
	{"failed commit", durable, failedCommit},

	{"cold key", all, coldKey},
	{"cold key in a fleet", promising(cache.OneLoadPerInstance), coldKeyInFleet},
	{"first reader leaves", promising(cache.OneLoadPerInstance), firstReaderLeaves},
	{"put races a load", all, writeRacesLoad(2)},
	{"delete races a load", all, writeRacesLoad(absent)},
	{"put races a refresh", refreshesInBackground, writeRacesRefresh(2)},
	{"delete races a refresh", refreshesInBackground, writeRacesRefresh(absent)},

	{"load fails or panics", all, loadFails},
	{"load hangs", all, loadHangs},
	{"origin fails after expiry", caching, originFailsAfterExpiry},
	{"load outlasts its lock", promising(cache.OneLoadPerFleet), loadOutlastsLock},
	{"wait for a lock ends", promising(cache.OneLoadPerFleet), waitForLockEnds},
	{"lock holder dies", promising(cache.OneLoadPerFleet), lockHolderDies},
	{"reader is cut off", promising(cache.NoOutdatedReads), readerIsCutOff},
	{"writer is cut off", cache.Profile.UsesRedis, writerIsCutOff},
	{"Redis freezes", cache.Profile.UsesRedis, redisFreezes},
	{"garbage", cache.Profile.UsesRedis, garbage},
	{"every key expires", cache.Profile.UsesRedis, everyKeyExpires},
}

// shardedRules run on a standalone server and on a Cluster, to keep the suite quick.
var shardedRules = []rule{
	{"writer dies", fenced, writerDies},
	{"late commit", durable, lateCommit},
	{"commit lands after its error", fenced, commitLandsAfterItsError},
	{"hold is lost", fenced, holdIsLost},
	{"lost hold is taken again", fenced, lostHoldIsTakenAgain},
	{"writers overlap", fenced, writersOverlap},
	{"reads never go backwards", promising(cache.Linearizable), readsNeverGoBackwards},
	{"too much is owed", writesToRedis, tooMuchIsOwed},
	{"Close pays what is owed", writesToRedis, closePaysWhatIsOwed},

	{"waiter outlives a write", both(fenced, promising(cache.OneLoadPerFleet)), waiterOutlivesAWrite},
	{"waiter shares an absence", promising(cache.OneLoadPerFleet), waiterSharesAnAbsence},
	{"builds differ in type", sharesWrites, buildsDifferInType},
	{"builds differ in codec", sharesWrites, buildsDifferInCodec},

	{"cold page is one query", all, coldPageIsOneQuery},
	{"pages overlap", promising(cache.OneLoadPerFleet), pagesOverlap},
	{"write races a page", promising(cache.NoOutdatedReads), writeRacesPage},
	{"group races a load", grouping, eachGroup(groupRacesLoad)},
	{"group removes shared values", grouping, eachGroup(groupRemovesSharedValues)},
	{"group removes stale copies", grouping, eachGroup(groupRemovesStaleCopies)},
	{"group removes absences", grouping, eachGroup(groupRemovesAbsences)},
	{"group outlives lost state", grouping, eachGroup(groupOutlivesLostState)},
	{"group is owed", grouping, eachGroup(groupIsOwed)},
}

// standaloneRules do not depend on how Redis is arranged.
var standaloneRules = []rule{
	{"builds differ in ReadLease", fenced, buildsDifferInReadLease},
	{"default codec alters nothing", all, codecAltersNothing},
	{"load sees no reader's values", all, loadSeesNoReadersValues},
	{"loads use the cache", all, loadsUseTheCache},
	{"loads form a cycle", all, loadsFormACycle},
	{"batch needs its own keys", all, batchNeedsItsOwnKeys},
	{"batches form a cycle", all, batchesFormACycle},
	{"waiters hear of failures", both(fenced, promising(cache.OneLoadPerFleet)), waiterSurvivesAFailure},

	{"stale on every instance", staleIfError, staleOnEveryInstance},
	{"stale while the origin hangs", staleIfError, staleWhileOriginHangs},
	{"stale ends with the outage", staleIfError, staleEndsWithTheOutage},
	{"stale backs off", staleIfError, staleBacksOff},
	{"stale has exceptions", staleIfError, staleHasExceptions},
	{"negative caching is off", caching, negativeCachingIsOff},

	{"page fails", all, pageFails},
	{"huge page", all, hugePage},
	{"groups are refused", func(p cache.Profile) bool { return !grouping(p) }, groupsAreRefused},
	{"TTLFor", caching, ttlFor},
	{"Stats", all, stats},
	{"shared limit", all, sharedLimit},
	{"client-side cache", both(sharesWrites, cache.Profile.UsesRedis), clientSideCache},
}

var (
	durable       = promising(cache.DurableWrites)
	sharesWrites  = promising(cache.SharedWrites | cache.DurableWrites)
	writesToRedis = both(durable, cache.Profile.UsesRedis)
	grouping      = promising(cache.GroupInvalidation)
	staleIfError  = promising(cache.StaleIfError)
)

func refreshesInBackground(p cache.Profile) bool {
	return p.Promises(cache.BackgroundRefresh)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, arrangement := range map[string]struct {
		start func(*testing.T) *servers
		rules []rule
	}{
		"embedded": {embedded, rules}, "ring": {ring, rules}, "sentinel": {sentinel, rules},
		"cluster":    {cluster, slices.Concat(rules, shardedRules)},
		"standalone": {standalone, slices.Concat(rules, shardedRules, standaloneRules)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := arrangement.start(t)
			t.Run("rules", func(t *testing.T) {
				for _, rule := range arrangement.rules {
					t.Run(rule.name, func(t *testing.T) {
						t.Parallel()
						eachStrategy(t, s, rule.binds, rule.test)
					})
				}
			})
			// These harm the servers, so they come last and take all strategies at once.
			t.Run("Redis is flushed or full", func(t *testing.T) { redisIsFlushedOrFull(t, s) })
			if len(s.masters) > 0 {
				t.Run("Redis rolls back", func(t *testing.T) {
					redisRollsBack(t, s, func() { s.tell(t, "save") }, func() { s.restart(t) })
				})
			}
		})
	}
}
