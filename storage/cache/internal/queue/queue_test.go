package queue

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache/internal/link"
)

// rig works on the key "k".
type rig struct {
	*Queue
	t *testing.T
}

func newRig(t *testing.T) rig {
	client := redis.NewClient(&redis.Options{Addr: testbed.Redis(t).Addr})
	l := link.Open(client, 0)
	t.Cleanup(func() { l.Close(); _ = client.Close() })
	return rig{New(l, Settings{Prefix: "new:", LegacyPrefix: "old:", Build: "one", TTL: time.Hour}), t}
}

func (r rig) add(data string) {
	_, err := r.Add(r.t.Context(), "k", []byte(data), OwnBuild)
	testbed.Must(r.t, err)
}

func (r rig) wantQueued(want string) {
	r.t.Helper()
	got := "nothing"
	write, _, err := r.Peek(r.t.Context(), "k")
	testbed.Must(r.t, err)
	if write != nil {
		got = string(write.Data)
	}
	testbed.Equal(r.t, "the queued write", got, want)
}

// nextClaim returns nil if no write is due.
func (r rig) nextClaim() *Claim {
	for claim, err := range r.Claims(r.t.Context()) {
		testbed.Must(r.t, err)
		return claim
	}
	return nil
}

func (r rig) saved(claim *Claim) {
	testbed.Must(r.t, r.Report(r.t.Context(), []Report{{Claim: claim, Key: "k", Result: Saved}}))
}

func TestAWriteThatComesDuringASaveStaysQueued(t *testing.T) {
	r := newRig(t)
	r.add("first")
	first := r.nextClaim()
	testbed.Equal(t, "a claimed write is claimed again", r.nextClaim() != nil, false)
	r.add("second")
	r.saved(first)
	r.wantQueued("second")
	r.saved(r.nextClaim())
	r.wantQueued("nothing")
}

func TestAWriteThatExpectsAnOlderVersionIsRefused(t *testing.T) {
	r := newRig(t)
	_, version, err := r.Peek(t.Context(), "k")
	testbed.Must(t, err)
	r.add("in between")
	_, err = r.Add(t.Context(), "k", []byte("late"), version)
	testbed.Equal(t, "it is refused", errors.Is(err, ErrChanged), true)
	r.wantQueued("in between")
}

func TestARecordComesBackWhole(t *testing.T) {
	for _, want := range []Record{
		{Deleted: true, Encoded: []byte{}},
		{HasValue: true, Codec: "a \"codec\"\n", Encoded: []byte("two\nlines"), JSON: []byte(`{"a": 1}`)},
	} {
		if got, err := (Write{Build: "one", Data: want.Bytes()}).Record(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v (error %v), want %+v", got, err, want)
		}
	}
}
