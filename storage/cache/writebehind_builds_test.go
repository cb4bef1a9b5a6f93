package cache_test

import (
	"context"
	"encoding/json"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

type (
	narrowUser struct{ Name string }
	wideUser   struct {
		Name   string
		Banned bool `json:",omitempty"`
	}
)

// users is a table that two builds share, of which one knows only the names.
type users struct {
	t       *testing.T
	servers *servers
	rows    sync.Map
}

func newUsers(t *testing.T) *users {
	t.Parallel()
	return &users{t: t, servers: standalone(t)}
}

func (u *users) row(key string) wideUser {
	row, _ := u.rows.Load(key)
	user, _ := row.(wideUser)
	return user
}

// startBuild starts an instance that flushes only when it is asked to, or closed.
func startBuild[V any](u *users, read func(wideUser) V, write func(*wideUser, V), tune func(*cache.Config[V])) *cache.Cache[V] {
	config := cache.Config[V]{
		Name: "users", TTL: never, Redis: u.servers.admin,
		Options: cache.Options{FlushEvery: never, Timeout: 30 * time.Second},
		Source: cache.Source[V]{
			Load: func(_ context.Context, key string) (V, error) { return read(u.row(key)), nil },
			Save: func(_ context.Context, key string, value V) (V, error) {
				row := u.row(key)
				write(&row, value)
				u.rows.Store(key, row)
				return value, nil
			},
			Delete: func(_ context.Context, key string) error { u.rows.Delete(key); return nil },
		},
	}
	if tune != nil {
		tune(&config)
	}
	c, err := cache.New(cache.WriteBehind, config)
	testbed.Must(u.t, err)
	u.t.Cleanup(func() { _ = c.Close(u.t.Context()) })
	return c
}

func (u *users) narrow(tune func(*cache.Config[narrowUser])) *cache.Cache[narrowUser] {
	return startBuild(u, func(row wideUser) narrowUser { return narrowUser{row.Name} }, func(row *wideUser, v narrowUser) { row.Name = v.Name }, tune)
}

func (u *users) wide(tune func(*cache.Config[wideUser])) *cache.Cache[wideUser] {
	return startBuild(u, func(row wideUser) wideUser { return row }, func(row *wideUser, v wideUser) { *row = v }, tune)
}

func putValue[V any](t *testing.T, c *cache.Cache[V], key string, value V) {
	t.Helper()
	_, err := c.Put(t.Context(), key, value)
	testbed.Must(t, err)
}

func wantValue[V comparable](t *testing.T, c *cache.Cache[V], key string, want V) {
	t.Helper()
	got, _, err := c.Get(t.Context(), key)
	testbed.Must(t, err)
	testbed.Equal(t, "the value of "+key, got, want)
}

// die ends an instance with no flush.
func die[V any](t *testing.T, c *cache.Cache[V]) {
	ended, end := context.WithCancel(t.Context())
	end()
	_ = c.Close(ended)
}

func briefly[V any](c *cache.Config[V]) { c.LockTTL = shortLock }

func TestWriteBehindBuildsSeeEachOthersWrites(t *testing.T) {
	u := newUsers(t)
	narrow, wide := u.narrow(nil), u.wide(nil)
	putValue(t, wide, "k", wideUser{"a", true})
	wantValue(t, narrow, "k", narrowUser{"a"})
	putValue(t, wide, "k", wideUser{"b", false})
	putValue(t, narrow, "k", narrowUser{"c"})
	wantValue(t, wide, "k", wideUser{"c", false})
	putValue(t, wide, "k", wideUser{"d", true})
	putValue(t, narrow, "k", narrowUser{"e"})
	wantValue(t, wide, "k", wideUser{"e", true})
	testbed.Must(t, narrow.Close(t.Context()))
	testbed.Equal(t, "the row", u.row("k"), wideUser{"e", true})
}

func TestWriteBehindDrainsTheQueueOfABuildThatIsGone(t *testing.T) {
	u := newUsers(t)
	u.rows.Store("k", wideUser{"a", true})
	narrow := u.narrow(briefly)
	putValue(t, narrow, "k", narrowUser{"b"})
	die(t, narrow)
	u.wide(func(c *cache.Config[wideUser]) { c.FlushEvery = shortLock })
	testbed.Eventually(t, "the name is saved, and the other field kept", func() bool { return u.row("k") == wideUser{"b", true} })
}

func TestWriteBehindHandsBackWhatItWouldAlter(t *testing.T) {
	u := newUsers(t)
	wide, handed := u.wide(briefly), make(chan cache.Refusal[narrowUser], 1)
	putValue(t, wide, "k", wideUser{"a", true})
	die(t, wide)
	narrow := u.narrow(func(c *cache.Config[narrowUser]) {
		c.OnRefused = func(_ context.Context, r cache.Refusal[narrowUser]) error { handed <- r; return nil }
	})
	wantValue(t, narrow, "k", narrowUser{})
	refusal := <-handed
	wantError(t, refusal.Err, cache.ErrUnreadable)
	testbed.Equal(t, "the bytes", string(refusal.Encoded), `{"Name":"a","Banned":true}`)
}

// digits is a codec whose bytes a codec of another base reads as another number.
type digits struct{ base int }

func (d digits) Encode(n int) ([]byte, error) { return strconv.AppendInt(nil, int64(n), d.base), nil }

func (d digits) Decode(data []byte) (int, error) {
	n, err := strconv.ParseInt(string(data), d.base, 0)
	return int(n), err
}

func TestWriteBehindNeverMisreadsAnotherCodec(t *testing.T) {
	r := behind(t, anyBatch)
	r.config.Codec, r.config.LockTTL = digits{10}, shortLock
	decimal := r.start()
	decimal.write("k", 20)
	die(t, decimal.Cache)
	r.config.Codec, r.config.FlushEvery = digits{16}, shortLock
	r.start().want("k", 20)
	r.awaitRow("k", 20)
}

// The file holds all that the first release left in Redis after two puts and a delete.
func TestWriteBehindFlushesTheQueueOfKeyFormatV1(t *testing.T) {
	u := newUsers(t)
	file, err := os.ReadFile("testdata/queue-v1.json")
	testbed.Must(t, err)
	var hashes map[string]map[string][]byte
	testbed.Must(t, json.Unmarshal(file, &hashes))
	for name, fields := range hashes {
		for field, data := range fields {
			testbed.Must(t, u.servers.admin.HSet(t.Context(), name, field, data).Err())
		}
	}
	u.rows.Store("gone", wideUser{Name: "Gus"})

	c := u.narrow(nil)
	wantValue(t, c, "ann", narrowUser{"Ann"})
	_, _, err = c.Get(t.Context(), "gone")
	wantError(t, err, cache.ErrNotFound)
	putValue(t, c, "bob", narrowUser{"Rob"})
	testbed.Must(t, c.Close(t.Context()))
	testbed.Equal(t, "the rows", u.row("ann").Name+u.row("bob").Name+u.row("gone").Name, "AnnRob")
	testbed.Equal(t, "the old keys", len(u.servers.admin.Keys(t.Context(), "users:v1:*").Val()), 0)
}
