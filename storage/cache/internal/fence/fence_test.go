package fence

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache/internal/link"
)

// rig works on the key "k".
type rig struct {
	*Fence
	t *testing.T
}

func newRig(t *testing.T) rig {
	t.Parallel()
	client := redis.NewClient(&redis.Options{Addr: testbed.Redis(t).Addr, ReadTimeout: time.Minute})
	l := link.Open(client, 0)
	t.Cleanup(func() { l.Close(); _ = client.Close() })
	return rig{&Fence{Link: l, Prefix: "a[*]:", Build: "one"}, t}
}

func (r rig) look(unwanted string, want State) Found {
	r.t.Helper()
	found, err := r.Look(r.t.Context(), r.Key("k"), []byte(unwanted), time.Hour, true)
	testbed.Must(r.t, err)
	testbed.Equal(r.t, "the state", string(found.State), string(want))
	return found
}

func (r rig) fill(lease Lease, data string) {
	testbed.Must(r.t, r.Fill(r.t.Context(), r.Key("k"), lease, []byte(data), time.Hour))
}

func (r rig) set(h *Hold, ttl time.Duration) (unbroken bool) {
	unbroken, err := h.Set(r.t.Context(), ttl)
	testbed.Must(r.t, err)
	return unbroken
}

func TestOnlyALiveLeaseStores(t *testing.T) {
	r := newRig(t)
	for _, data := range []string{"small", strings.Repeat("large", maxInline)} {
		revoked := r.look("", Granted).Lease
		testbed.Equal(t, "the lease that is taken", r.look("", Taken).Lease, revoked)
		testbed.Must(t, r.Remove(t.Context(), []string{"k"}))
		live := r.look("", Granted).Lease
		r.fill(revoked, "old")
		r.look("", Taken)
		r.fill(live, data)
		testbed.Equal(t, "the value is whole", string(r.look("other", Cached).Data) == data, true)
		r.look(data[:5], Granted)
		testbed.Must(t, r.Remove(t.Context(), []string{"k"}))
	}
}

func TestBuildsShareLeasesAndWritesButNotValues(t *testing.T) {
	one := newRig(t)
	two := rig{&Fence{Link: one.Link, Prefix: one.Prefix, Build: "two"}, t}
	one.fill(one.look("", Granted).Lease, "1")
	two.fill(two.look("", Granted).Lease, "2")
	testbed.Equal(t, "the values", string(one.look("", Cached).Data)+string(two.look("", Cached).Data), "12")
	testbed.Must(t, one.Remove(t.Context(), []string{"k"}))
	two.look("", Granted)
	one.look("", Taken)
}

func TestAKeyIsHeldUntilItsLastWriterIsGone(t *testing.T) {
	r := newRig(t)
	first, second := r.NewHold([]string{"k"}), r.NewHold([]string{"other", "k"})
	testbed.Equal(t, "a new hold is unbroken", r.set(first, time.Hour), false)
	r.set(second, time.Hour)
	testbed.Must(t, r.Remove(t.Context(), []string{"k"}))
	testbed.Equal(t, "the first hold is unbroken", r.set(first, 0), true)
	r.look("", Held)

	testbed.Equal(t, "the second hold is unbroken", r.set(second, time.Millisecond), true)
	_, err := r.Watch(t.Context(), r.Key("k"), AnyHold, time.Minute)
	testbed.Must(t, err)
	r.look("", Granted)
	testbed.Equal(t, "a hold that ran out is unbroken", r.set(second, 0), false)
}

func TestAResultThatIsNotStoredIsMailed(t *testing.T) {
	r := newRig(t)
	mailOf := func(end func(Lease)) Mail {
		lease := r.look("", Granted).Lease
		_, err := r.Watch(t.Context(), r.Key("k"), lease, 0) // This opens the mailbox.
		testbed.Must(t, err)
		testbed.Must(t, r.Link.Client().PExpire(t.Context(), r.Key("k").mailbox(), time.Hour).Err())
		end(lease)
		mail, err := r.Watch(t.Context(), r.Key("k"), lease, time.Minute)
		testbed.Must(t, err)
		testbed.Equal(t, "the mail's lease", mail.Lease, lease)
		return mail
	}
	overtaken := mailOf(func(lease Lease) {
		testbed.Must(t, r.Remove(t.Context(), []string{"k"}))
		r.fill(lease, "with some spaces")
	})
	testbed.Equal(t, "the data", string(overtaken.Data), "with some spaces")
	failed := mailOf(func(lease Lease) { testbed.Must(t, r.Abandon(t.Context(), r.Key("k"), lease, time.Hour, true)) })
	testbed.Equal(t, "failed", failed.Failed && failed.Data == nil, true)

	r.look("", BackingOff)
	found, err := r.Look(t.Context(), r.Key("k"), nil, time.Hour, false)
	testbed.Must(t, err)
	testbed.Equal(t, "the state for a reader who needs a load", found.State, Granted)
}

func TestAVersionLastsUntilAWrite(t *testing.T) {
	r := newRig(t)
	version := func(want State) Lease {
		found, err := r.Version(t.Context(), r.Key("k"), time.Hour)
		testbed.Must(t, err)
		testbed.Equal(t, "the state", found.State, want)
		return found.Lease
	}
	first, hold := version(Granted), r.NewHold([]string{"k"})
	testbed.Equal(t, "the version", version(Taken), first)
	r.set(hold, time.Hour)
	version(Held)
	r.set(hold, 0)
	testbed.Equal(t, "the version is new", version(Granted) != first, true)
}

func TestScanFindsOddKeysAndOnlyItsOwn(t *testing.T) {
	r := newRig(t)
	want := []string{"", "a:b", "a}:guard", "{"}
	r.set(r.NewHold(want), time.Hour)
	r.set((&Fence{Link: r.Link, Prefix: "a*:"}).NewHold([]string{"another cache's"}), time.Hour)
	var got []string
	testbed.Must(t, Scan(t.Context(), r.Link, r.Prefix, func(keys []string) error {
		got = append(got, keys...)
		return nil
	}))
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("found %q, want %q", got, want)
	}
}

func TestEachCallOfABatchSeesThoseBeforeIt(t *testing.T) {
	r := newRig(t)
	key := r.Key("k")
	set := func(token string, ttl time.Duration) *link.Call {
		return &link.Call{Keys: []string{key.value, key.guard}, Args: []any{token, ttl.Milliseconds()}}
	}
	testbed.Must(t, r.Link.Run(t.Context(), holdScript, set("a", time.Hour), set("b", time.Hour), set("b", 0)))
	r.look("", Held)
	testbed.Must(t, r.Link.Run(t.Context(), holdScript, set("a", 0), set("c", time.Hour)))
	r.look("", Held)
	testbed.Must(t, r.Link.Run(t.Context(), holdScript, set("c", 0)))
	testbed.Must(t, r.Link.Run(t.Context(), holdScript, set("d", time.Hour), set("d", 0)))
	r.look("", Granted)
}

// Rewriting the guard for each writer would keep Redis busy for longer than its clients wait.
func TestAThousandWritersOfOneKeyCostOneWriteOfItsGuard(t *testing.T) {
	r := newRig(t)
	key, client := r.Key("k"), r.Link.Client()
	setAll := func(ttl time.Duration) (wereHeld int64) {
		calls := make([]*link.Call, 1000)
		for i := range calls {
			calls[i] = &link.Call{Keys: []string{key.value, key.guard}, Args: []any{strconv.Itoa(i), ttl.Milliseconds()}}
		}
		testbed.Must(t, r.Link.Run(t.Context(), holdScript, calls...))
		for _, call := range calls {
			wereHeld += call.Reply.(int64)
		}
		return wereHeld
	}
	testbed.Equal(t, "holds before", setAll(time.Hour), 0)
	testbed.Contains(t, client.Info(t.Context(), "commandstats").Val(), "cmdstat_set:calls=1,")
	r.look("", Held)
	testbed.Equal(t, "holds at the release", setAll(0), 1000)
	r.look("", Granted)
}

func TestMiniredisKeepsThousandsOfHoldsOnOneKey(t *testing.T) {
	client := redis.NewClient(&redis.Options{Addr: miniredis.RunT(t).Addr(), ReadTimeout: time.Minute})
	defer client.Close()
	r := rig{&Fence{Link: link.Open(client, 0)}, t}
	defer r.Link.Close()
	others := string(AnyHold)
	for i := range 3000 {
		others += fmt.Sprintf("%d=%d;", i, time.Now().Add(time.Hour).UnixMilli())
	}
	testbed.Must(t, client.Set(t.Context(), r.Key("k").guard, others, time.Hour).Err())
	r.set(r.NewHold([]string{"k"}), time.Hour)
	testbed.Equal(t, "holds", strings.Count(client.Get(t.Context(), r.Key("k").guard).Val(), ";"), 3001)
}
