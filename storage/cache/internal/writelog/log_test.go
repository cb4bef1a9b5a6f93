package writelog

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/link"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

// member is an instance whose memory records what it is told to forget.
type member struct {
	*Log
	forgotten sync.Map
	resets    atomic.Int64
}

func (m *member) Forget(key string) { m.forgotten.Store(key, true) }
func (m *member) ForgetAll()        { m.resets.Add(1) }

func (m *member) forgot(key string) bool {
	_, found := m.forgotten.Load(key)
	return found
}

// join starts an instance as a Redis user, and waits until it has its lease.
func join(t *testing.T, server *redisserver.Server, user string, lease time.Duration) *member {
	client := redis.NewClient(&redis.Options{Addr: server.Addr, Username: user, Password: "p", ReadTimeout: time.Minute})
	m, l, background := &member{}, link.Open(client, lease), tasks.NewGroup()
	m.Log = Start(Config{Link: l, Prefix: "p:", Lease: lease, Keep: time.Hour, Timeout: time.Minute, Memory: m, Tasks: background, Warn: func(string, error) {}})
	t.Cleanup(func() {
		background.Stop()
		m.Leave(context.Background())
		l.Close()
		_ = client.Close()
	})
	testbed.Must(t, m.Renew(t.Context()))
	return m
}

// startRedis has a user who may use pub/sub, and one who hears of writes only by renewing.
func startRedis(t *testing.T) *redisserver.Server {
	t.Parallel()
	return testbed.Redis(t, "user hearing on >p ~* &* +@all", "user deaf on >p ~* resetchannels +@all")
}

func TestAfterAnnounceEveryInstanceHasForgottenOrHasNoLease(t *testing.T) {
	server := startRedis(t)
	writer := join(t, server, "hearing", MinLease)
	readers := []*member{writer, join(t, server, "hearing", time.Second), join(t, server, "deaf", 300*time.Millisecond)}
	for round := range 3 {
		key := strconv.Itoa(round)
		testbed.Must(t, writer.Announce(t.Context(), Change{Keys: append(make([]string, keysPerNotice), key)}))
		for i, m := range readers {
			testbed.Equal(t, fmt.Sprint("instance ", i, " trusts an old copy"), m.Leased(clock.Now()) && !m.forgot(key), false)
		}
	}
}

func TestARenewalBringsWhatWasMissedOrElseResets(t *testing.T) {
	server := startRedis(t)
	writer, reader := join(t, server, "hearing", MinLease), join(t, server, "deaf", 1000*time.Hour)
	write := func(key string) (before Position) {
		before = reader.Stamp().Position
		_, err := writer.Append(t.Context(), Change{Keys: []string{key}, Tags: []Tag{TagOf(key)}}, false)
		testbed.Must(t, err)
		return before
	}
	outdated := func(loaded Position, tag string) bool { return reader.Outdated(loaded, []Tag{TagOf(tag)}) }

	resets, before := reader.resets.Load(), write("a")
	testbed.Must(t, reader.CatchUp(t.Context()))
	testbed.Equal(t, "only the key is forgotten", reader.forgot("a") && reader.resets.Load() == resets, true)
	testbed.Equal(t, "the tag is outdated", outdated(before, "a"), true)
	testbed.Equal(t, "another tag is outdated", outdated(before, "b"), false)
	testbed.Equal(t, "a later load is outdated", outdated(reader.Stamp().Position, "a"), false)

	before = write("b")
	testbed.Must(t, writer.config.Link.Client().Del(t.Context(), writer.stateKey+":notices").Err())
	testbed.Must(t, reader.CatchUp(t.Context()))
	testbed.Equal(t, "resets after a gap", reader.resets.Load(), resets+1)
	testbed.Equal(t, "the tag is outdated after a gap", outdated(before, "b"), true)
	testbed.Equal(t, "another tag is outdated after a gap", outdated(before, "a"), false)
}

func FuzzNotice(f *testing.F) {
	f.Add("", uint16(0))
	f.Add("a key\nwith \x00\xff", uint16(tagSlots-1))
	f.Fuzz(func(t *testing.T, key string, tag uint16) {
		parseNotice("00000000000000ff 1 2 \n" + key) // Whatever the body is, this must not panic.
		change := Change{Keys: []string{key, "last"}, Tags: []Tag{Tag(tag % tagSlots)}}
		text := "00000000000000ff 1 2 me\n" + string(change.body())
		if got, want := parseNotice(text), (notice{Change: change, after: Position{255, 1}, at: Position{255, 2}, confirmTo: "me"}); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		testbed.Equal(t, "a notice that was cut short is damaged", parseNotice(text[:len(text)-1]).damaged, true)
	})
}

// Redis's clock may run 5% fast or slow, and was read at some moment of the round trip.
func TestClockConversionsErrOnTheSafeSide(t *testing.T) {
	r := timeReading{millis: 1e9, asked: time.Hour, answered: time.Hour + 30*time.Millisecond}
	for _, speed := range []float64{0.95, 1, 1.05} {
		for _, readAt := range []clock.Instant{r.asked, r.answered} {
			for _, since := range []time.Duration{-time.Minute, 0, time.Second, time.Minute} {
				at := r.answered + since
				shown := r.millis + int64(math.Floor(speed*(at-readAt).Seconds()*1000))
				if r.noLaterThan(shown) > at || (since >= 0 && r.atLeast(at) > shown) {
					t.Errorf("at speed %v and %v after the reading, Redis shows %d: at least %d, no later than %v", speed, since, shown, r.atLeast(at), r.noLaterThan(shown)-r.answered)
				}
			}
		}
	}
}
