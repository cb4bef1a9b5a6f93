package link

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/storage/cache/internal/clock"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

const (
	// A connection can die without a word, or lead to a master that has been
	// replaced. So a subscription sends itself heartbeats, and starts again if they stop.
	heartbeatEvery = time.Second
	silentBeats    = 3
)

// Listener receives the messages of one cache. Its functions must not block.
// Pub/sub loses messages, so nothing may depend on their arrival.
type Listener struct {
	// Shared is a channel that other listeners may have too, and Inbox is one of
	// its own. They must have the same hash tag.
	Shared, Inbox string
	// Receive is given every message that is not empty.
	Receive func(channel, message string)
	// Subscribed is called whenever messages begin to flow, after a gap too.
	Subscribed func()
}

// subscription is one connection that serves many listeners.
type subscription struct {
	client  redis.UniversalClient
	tasks   *tasks.Group
	changed chan struct{}

	mu        sync.Mutex
	listeners map[string][]*Listener // by channel; the slices are never changed in place
}

// Messenger returns the client through which to publish and subscribe on a
// channel. The servers of a Cluster pass messages on, but those of a Ring do not.
func (l *Link) Messenger(channel string) redis.UniversalClient {
	return ClientFor(l.client, channel)
}

// Listen passes messages to listener until stop is called. It does not wait for Redis.
func (l *Link) Listen(listener *Listener) (stop func()) {
	client := l.Messenger(listener.Inbox)
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.subscriptions[client]
	if s == nil {
		s = &subscription{client: client, tasks: tasks.NewGroup(), changed: make(chan struct{}, 1), listeners: map[string][]*Listener{}}
		l.subscriptions[client] = s
		defer s.tasks.Start(context.Background(), s.run)
	}
	s.change(listener, func(others []*Listener) []*Listener { return append(others, listener) })

	return func() {
		l.mu.Lock()
		unused := s.change(listener, func(all []*Listener) []*Listener {
			return slices.DeleteFunc(all, func(other *Listener) bool { return other == listener })
		})
		if unused {
			delete(l.subscriptions, client)
		}
		l.mu.Unlock()
		if unused {
			s.tasks.Stop()
		}
	}
}

// change edits the listeners of both of listener's channels, and reports
// whether the subscription has none left.
func (s *subscription) change(listener *Listener, edit func([]*Listener) []*Listener) (unused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, channel := range []string{listener.Shared, listener.Inbox} {
		if s.listeners[channel] = edit(slices.Clone(s.listeners[channel])); len(s.listeners[channel]) == 0 {
			delete(s.listeners, channel)
		}
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
	return len(s.listeners) == 0
}

func (s *subscription) run(ctx context.Context) {
	for again := true; again; again = clock.Sleep(ctx, 100*time.Millisecond) {
		s.receiveUntilSilent(ctx)
	}
}

func (s *subscription) receiveUntilSilent(ctx context.Context) {
	channels := s.channels()
	if len(channels) == 0 {
		return
	}
	pubsub := s.client.Subscribe(ctx, channels...)
	defer pubsub.Close()
	events, beats := pubsub.ChannelWithSubscriptions(), time.NewTicker(heartbeatEvery)
	defer beats.Stop()

	for silent := 0; silent <= silentBeats; {
		select {
		case <-ctx.Done():
			return
		case event, open := <-events:
			if !open {
				return
			}
			silent = 0
			s.dispatch(event)
		case <-beats.C:
			silent++
			s.sendHeartbeat(ctx)
		case <-s.changed:
			// go-redis remembers the channels even if these fail, and subscribes again when it reconnects.
			wanted := s.channels()
			if added := missingFrom(channels, wanted); len(added) > 0 {
				_ = pubsub.Subscribe(ctx, added...)
			}
			if removed := missingFrom(wanted, channels); len(removed) > 0 {
				_ = pubsub.Unsubscribe(ctx, removed...)
			}
			channels = wanted
		}
	}
}

func (s *subscription) dispatch(event any) {
	switch event := event.(type) {
	case *redis.Message:
		if event.Payload != "" {
			for _, listener := range s.listenersOf(event.Channel) {
				listener.Receive(event.Channel, event.Payload)
			}
		}
	case *redis.Subscription:
		for _, listener := range s.listenersOf(event.Channel) {
			if event.Kind == "subscribe" {
				listener.Subscribed()
			}
		}
	}
}

// sendHeartbeat uses any listener's inbox, because a Redis user may be allowed
// only the channels that are named after its caches.
func (s *subscription) sendHeartbeat(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, listeners := range s.listeners {
		s.tasks.Start(ctx, func(ctx context.Context) { s.client.Publish(ctx, listeners[0].Inbox, "") })
		return
	}
}

func (s *subscription) listenersOf(channel string) []*Listener {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listeners[channel]
}

func (s *subscription) channels() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.listeners))
}

// missingFrom returns the candidates that the sorted list lacks.
func missingFrom(list, candidates []string) []string {
	return slices.DeleteFunc(slices.Clone(candidates), func(channel string) bool {
		_, found := slices.BinarySearch(list, channel)
		return found
	})
}
