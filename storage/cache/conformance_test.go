package cache_test

import (
	"testing"

	"github.com/stampede/stampede/storage/cache"
)

// rules is the conformance suite: each rule, and the strategies that it binds.
var rules = []struct {
	name  string
	binds func(cache.Profile) bool
	test  func(*testing.T, *rig)
}{
	{"reads and writes", all, readsAndWrites},
	{"odd keys", all, oddKeys},
	{"large values", all, largeValues},
	{"closed", all, closed},
	{"writes are shared", promising(cache.SharedWrites), writesAreShared},
	{"failed commit", durable, failedCommit},
	{"late commit", durable, lateCommit},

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

var durable = promising(cache.DurableWrites)

func refreshesInBackground(p cache.Profile) bool {
	return p.Promises(cache.BackgroundRefresh)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *servers{
		"embedded": embedded, "standalone": standalone, "cluster": cluster, "ring": ring, "sentinel": sentinel,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			t.Run("rules", func(t *testing.T) {
				for _, rule := range rules {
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
