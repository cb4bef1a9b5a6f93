package pgwatch_test

import (
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// startSync calls pgwatch_sync. Once it is waiting, startSync returns a
// function that reports whether it has ended.
func (r *rig) startSync() (ended func() bool) {
	done := make(chan error, 1)
	go func() {
		_, err := r.db.ExecContext(r.t.Context(), `SELECT pgwatch_sync()`)
		done <- err
		close(done)
	}()
	ended = func() bool {
		select {
		case err := <-done:
			testbed.Must(r.t, err)
			return true
		default:
			return false
		}
	}
	r.awaitRollCalls(ended)
	return ended
}

// awaitRollCalls returns when a sync has looked at the fleets again.
func (r *rig) awaitRollCalls(ended func() bool) {
	const roll = `SELECT last_value FROM pgwatch_roll`
	before := r.number(roll)
	testbed.Eventually(r.t, "the roll is called", func() bool { return ended() || r.number(roll) >= before+2 })
}

func TestSyncWaitsUntilEveryFleetHasHeard(t *testing.T) {
	r := newRig(t, productsSQL, products)
	other := r.fleet("other", r.db, products)
	// The fleets' snapshots will have a higher xmax than this transaction's id.
	slow := r.begin(`UPDATE products SET price = 1 WHERE id = 1`)
	r.after(`UPDATE products SET price = 1 WHERE id = 2`, "2")
	other.wantChanges("2")
	testbed.Must(t, slow.Commit())

	ended := r.startSync()
	stillWaits := func(when string) {
		t.Helper()
		if r.awaitRollCalls(ended); ended() {
			t.Fatalf("sync returned %s", when)
		}
	}
	r.wantChanges("1")
	other.wantChanges("1")
	stillWaits("when the relays had read, but their instances might not have heard")
	r.wantChanges("")
	stillWaits("when one of two fleets had heard")
	// Another instance reads first, which does not know what was heard.
	_, err := other.feed.Read(t.Context(), cache.Follower{Name: "other", Position: other.follower.Position, MaxLag: time.Hour})
	testbed.Must(t, err)
	stillWaits("on a read that vouched for nothing")
	other.wantChanges("")
	testbed.Eventually(t, "sync returns", ended)
}

func TestSyncWaitsOutASilentFleetAndThenForgetsIt(t *testing.T) {
	r := newRig(t, productsSQL, products)
	silent := *r
	silent.follower.Name, silent.follower.MaxLag = "silent", 200*time.Millisecond
	silent.wantChanges("")

	began, ended := time.Now(), r.startSync()
	testbed.Eventually(t, "sync returns", func() bool { r.wantChanges(""); return ended() })
	if waited := time.Since(began); waited < silent.follower.MaxLag {
		t.Fatalf("sync waited only %v", waited)
	}
	const fleets = `SELECT count(*) FROM pgwatch_fleets`
	testbed.Eventually(t, "the silent fleet is forgotten", func() bool {
		r.after(`SELECT pgwatch_call_roll()`, "")
		return r.number(fleets) == 1
	})
	if silent.wantChanges(""); r.number(fleets) != 2 {
		t.Fatal("the fleet did not sign up again")
	}
}

func TestSyncRefusesChangesThatAreNotCommitted(t *testing.T) {
	r := newRig(t, productsSQL, products)
	_, err := r.db.ExecContext(t.Context(), `UPDATE products SET price = 1; SELECT pgwatch_sync()`)
	wantError(t, err, "commit before")
}
