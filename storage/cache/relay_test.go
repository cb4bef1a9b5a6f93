package cache_test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// feed is a cache.Feed over a list of changes. Its positions are indexes of that list.
type feed struct {
	mu      sync.Mutex
	log     []cache.Changes
	heard   int
	stalled bool
}

func (f *feed) Read(_ context.Context, follower cache.Follower) (found cache.Changes, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stalled {
		return found, errOriginDown
	}
	from, _ := strconv.Atoi(follower.Position)
	heard, _ := strconv.Atoi(follower.Heard)
	f.heard = max(f.heard, heard)
	for _, change := range f.log[from:] {
		found.Keys, found.Tags = append(found.Keys, change.Keys...), append(found.Tags, change.Tags...)
		found.Everything = found.Everything || change.Everything
	}
	found.Position = strconv.Itoa(len(f.log))
	return found, nil
}

func (f *feed) report(change cache.Changes) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.log = append(f.log, change)
}

func (f *feed) stall(stalled bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stalled = stalled
}

func (f *feed) allHeard() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.heard == len(f.log)
}

// followingRig is a fleet whose origin reports every commit, the fleet's own too.
type followingRig struct {
	*rig
	feed *feed
}

func following(t *testing.T) followingRig {
	r := followingRig{coherentRig(t), &feed{}}
	r.config.Changes, r.config.Tags = r.feed, tagByLetter
	r.config.Source.Save = func(_ context.Context, key string, value int) (int, error) {
		r.commit(key, value)
		return value, nil
	}
	return r
}

func (r followingRig) commit(key string, value int) {
	r.origin.set(key, value)
	r.feed.report(cache.Changes{Keys: []string{key}})
}

// startCurrent starts an instance, and waits until it relies on the feed.
func (r followingRig) startCurrent() *instance {
	in := r.start()
	in.awaitFeed(true)
	return in
}

func (in *instance) awaitFeed(current bool) {
	in.t.Helper()
	testbed.Eventually(in.t, fmt.Sprint("FeedCurrent is ", current), func() bool { return in.Stats().FeedCurrent == current })
}

func TestSyncCoversEveryKindOfChange(t *testing.T) {
	r := following(t)
	a, b := r.startCurrent(), r.startCurrent()
	for i, change := range []cache.Changes{{Keys: []string{"k"}}, {Tags: []string{"k"}}, {Everything: true}} {
		a.wantUntilCached("k", i+1)
		b.wantUntilCached("k", i+1)
		r.origin.set("k", i+2)
		r.feed.report(change)
		testbed.Must(t, b.Sync(t.Context()))
		a.want("k", i+2)
		b.want("k", i+2)
	}
	testbed.Eventually(t, "the feed is told that all was heard", r.feed.allHeard)

	r.feed.stall(true)
	wantError(t, a.Sync(t.Context()), errOriginDown)
	wantError(t, a.Check(t.Context()), errOriginDown)
	testbed.Must(t, a.Close(t.Context()))
	wantError(t, a.Sync(t.Context()), cache.ErrClosed)
}

func TestAnotherInstanceTakesOverTheRelay(t *testing.T) {
	r := following(t)
	first := r.startBehindProxy(patient)
	first.awaitFeed(true)
	b := r.startCurrent()
	b.wantUntilCached("k", 1)
	first.link.Set(proxy.Link{Cut: true})
	r.commit("k", 2)
	testbed.Eventually(t, "the commit has been relayed", r.feed.allHeard)
	b.want("k", 2)
}

func TestMaxLagHoldsWhileTheFeedStalls(t *testing.T) {
	r := following(t)
	r.config.MaxLag, r.config.StaleIfError = 300*time.Millisecond, cache.Off
	a, b := r.startCurrent(), r.startCurrent()
	a.wantUntilCached("k", 1)
	b.wantUntilCached("k", 1)
	r.feed.stall(true)
	for _, value := range []int{2, 3} {
		r.commit("k", value)
		outlive(r.config.MaxLag)
		for _, in := range []*instance{a, b, r.start()} {
			in.want("k", value)
			testbed.Equal(t, "FeedCurrent", in.Stats().FeedCurrent, false)
		}
	}
	r.feed.stall(false)
	a.awaitFeed(true)
	a.wantUntilCached("k", 3)
}

// A late feed often means an overloaded database, which must not also lose its cache.
func TestValuesAreKeptAsStaleWhileTheFeedStalls(t *testing.T) {
	r := following(t)
	r.config.MaxLag = 300 * time.Millisecond
	a := r.startCurrent()
	a.wantUntilCached("k", 1)
	r.feed.stall(true)
	r.origin.fail()
	outlive(r.config.MaxLag)
	a.wantAs("k", 1, cache.Stale)
	r.feed.stall(false)
	testbed.Eventually(t, "the value is fresh again, with no load", func() bool { return a.want("k", 1) == cache.Hit })
}

func TestTheEchoOfAPutCostsNoSecondLoad(t *testing.T) {
	r := following(t)
	a, b := r.startCurrent(), r.startCurrent()
	onSomeKey(t, "a Put is followed by one load", func(key string) bool {
		a.write(key, 2)
		a.want(key, 2)
		testbed.Must(t, a.Sync(t.Context()))
		a.want(key, 2)
		b.want(key, 2)
		return r.origin.loadsOf(key) == 1
	})
}

// The feed vouches for an expired value, so nobody waits while it is refreshed.
func TestAFollowedValueIsRefreshedInTheBackground(t *testing.T) {
	r := following(t)
	r.expiring().config.StaleIfError = cache.Off
	r.config.MaxLag = 8 * time.Second
	a := r.startCurrent()
	a.want("k", 1)
	r.origin.set("k", 2) // The feed does not report this.
	refresh := r.origin.hold(t, 1)
	outlive(shortTTL)
	a.wantAs("k", 1, cache.Stale)
	refresh.await(1)
	a.wantAs("k", 1, cache.Stale)
	refresh.open()
	a.awaitValue("k", 2)
}

// A new epoch has no position in the feed, so it cannot know what it missed.
func TestTheRelayStartsAfreshWhenItsPositionIsLost(t *testing.T) {
	r := following(t)
	a := r.startCurrent()
	a.wantUntilCached("k", 1)
	r.feed.stall(true)
	testbed.Must(t, r.servers.admin.Del(t.Context(), r.redisKeys(":state")...).Err())
	a.awaitFeed(false)
	a.wantUntilCached("k", 1)
	r.origin.set("k", 2)
	r.feed.stall(false)
	a.awaitFeed(true)
	a.want("k", 2)
}
