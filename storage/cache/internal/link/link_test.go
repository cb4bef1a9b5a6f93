package link

import (
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/redisserver"
	"github.com/stampede/stampede/internal/testbed"
)

var count = newScript(`return each(function(key, step) return redis.call('INCRBY', key, step) end)`)

func connect(t *testing.T, server *redisserver.Server) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func openOn(t *testing.T, client redis.UniversalClient, settleTime time.Duration) *Link {
	l := Open(client, settleTime)
	t.Cleanup(l.Close)
	return l
}

func counting(key string, step any) *Call { return &Call{Keys: []string{key}, Args: []any{step}} }

func serverOf(t *testing.T, l *Link) (server Server) {
	testbed.Eventually(t, "Redis answers", func() bool {
		call := counting("probe", 1)
		defer func() { server = call.Server }()
		return l.Run(t.Context(), count, call) == nil
	})
	return server
}

func TestEachCallRunsOnceAndFailsAlone(t *testing.T) {
	client := connect(t, testbed.Redis(t))
	l := openOn(t, client, 0)
	for round := range int64(2) {
		var calls []*Call
		for i := range 2*maxCalls + 1 {
			calls = append(calls, counting(strconv.Itoa(i), i))
		}
		testbed.Must(t, l.Run(t.Context(), count, calls...))
		for i, call := range calls {
			testbed.Equal[any](t, "the reply", call.Reply, int64(i)*(round+1))
		}
		testbed.Must(t, client.ScriptFlush(t.Context()).Err())
	}
	err := l.Run(t.Context(), count, counting("bad", "a word"), counting("good", 1))
	testbed.Contains(t, fmt.Sprint(err), "not an integer")
	testbed.Equal(t, "the call after the failure", client.Get(t.Context(), "good").Val(), "1")
}

func TestAClusterNodeThatPassesForStandalone(t *testing.T) {
	bus, err := redisserver.FreePort()
	testbed.Must(t, err)
	client := connect(t, testbed.Redis(t, "cluster-enabled yes", fmt.Sprint("cluster-port ", bus)))
	testbed.Must(t, client.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	l := openOn(t, client, 0)
	serverOf(t, l)
	a, b := counting("a", 1), counting("b", 2)
	testbed.Must(t, l.Run(t.Context(), count, a, b))
	testbed.Equal(t, "the replies", fmt.Sprint(a.Reply, b.Reply), "1 2")

	testbed.Must(t, client.ConfigResetStat(t.Context()).Err())
	a, b, again := counting("a", 10), counting("b", 10), counting("a", 100)
	testbed.Must(t, l.Run(t.Context(), count, a, b, again))
	testbed.Equal(t, "the next replies", fmt.Sprint(a.Reply, b.Reply, again.Reply), "11 12 111")
	testbed.Contains(t, client.Info(t.Context(), "commandstats").Val(), "cmdstat_evalsha:calls=2,") // The calls for one key share a script.
}

func TestARestartedServerHasANewNameAndSettles(t *testing.T) {
	server := testbed.Redis(t)
	wary, hasty := openOn(t, connect(t, server), time.Hour), openOn(t, connect(t, server), time.Millisecond)
	first := serverOf(t, wary)
	testbed.Equal(t, "the name for another client", serverOf(t, hasty).Name, first.Name)
	testbed.Equal(t, "the first server settles", first.Settling, false)

	testbed.Must(t, server.Restart(t.Context()))
	testbed.Equal(t, "the name is new", serverOf(t, wary).Name != first.Name, true)
	testbed.Equal(t, "the new server settles", serverOf(t, hasty).Settling, true)
	testbed.Eventually(t, "it has settled", func() bool { return !serverOf(t, hasty).Settling })
	testbed.Equal(t, "it still settles for a longer lease", serverOf(t, wary).Settling, true)
}

func TestListenersShareASubscriptionThatMendsItself(t *testing.T) {
	client := connect(t, testbed.Redis(t))
	var subscribed atomic.Int64
	received := make(chan string, 10)
	listen := func(inbox string) (stop func()) {
		return openOn(t, client, 0).Listen(&Listener{
			Shared: "all", Inbox: inbox, Subscribed: func() { subscribed.Add(1) },
			Receive: func(channel, message string) { received <- inbox + " " + channel + " " + message },
		})
	}
	awaitChannels := func(want int) {
		testbed.Eventually(t, "the channels are as wanted", func() bool { return len(client.PubSubChannels(t.Context(), "*").Val()) == want })
	}
	stopA, stopB := listen("a"), listen("b")
	awaitChannels(3)
	testbed.Equal(t, "connections", client.Publish(t.Context(), "all", "hello").Val(), 1)
	testbed.Equal(t, "messages", <-received+", "+<-received, "a all hello, b all hello")

	stopA()
	awaitChannels(2)
	before := subscribed.Load()
	testbed.Must(t, client.ClientKillByFilter(t.Context(), "type", "pubsub").Err())
	testbed.Eventually(t, "the listener hears of the gap", func() bool { return subscribed.Load() > before })
	awaitChannels(2)
	client.Publish(t.Context(), "b", "again")
	testbed.Equal(t, "the message", <-received, "b b again")
	stopB()
	awaitChannels(0)
}
