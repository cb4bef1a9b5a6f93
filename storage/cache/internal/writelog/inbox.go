package writelog

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/stampede/stampede/storage/cache/internal/link"
)

// inbox carries notices and confirmations over pub/sub. That loses messages, so
// it only makes writes quick: a lost notice comes with the next renewal, and for
// a lost confirmation the writer waits until the lease has ended.
//
// A confirmation is "instance epoch number". It names a position, and so covers
// every notice before it too.
type inbox struct {
	close      func()
	subscribed chan struct{} // closed once confirmations can arrive
	missedSome chan struct{} // asks for a renewal
	owing      chan struct{} // asks for the confirmations to be sent

	mu        sync.Mutex
	owed      map[string]Position // by the writer who waits for it
	confirmed map[string]Position // by the instance that sent it
	arrived   chan struct{}       // closed and replaced at each confirmation
}

func (l *Log) channel(name string) string { return l.stateKey + ":" + name }

func (l *Log) openInbox() {
	in := &l.inbox
	in.subscribed, in.arrived = make(chan struct{}), make(chan struct{})
	in.missedSome, in.owing = make(chan struct{}, 1), make(chan struct{}, 1)
	in.owed, in.confirmed = map[string]Position{}, map[string]Position{}
	own, markSubscribed := l.channel(l.id), sync.OnceFunc(func() { close(in.subscribed) })

	in.close = l.config.Link.Listen(&link.Listener{
		Shared: l.channel("all"),
		Inbox:  own,
		Subscribed: func() {
			markSubscribed()
			signal(in.missedSome)
		},
		Receive: func(channel, message string) {
			if channel == own {
				in.receiveConfirmation(message)
				return
			}
			l.mu.Lock()
			defer l.mu.Unlock()
			if !l.apply(parseNotice(message)) {
				signal(in.missedSome)
			}
		},
	})
	l.config.Tasks.Start(context.Background(), l.sendConfirmations)
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default: // The last signal has yet to be seen.
	}
}

// confirm tells a writer that everything up to a position has been applied.
func (in *inbox) confirm(writer string, applied Position) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.owed[writer] = applied
	signal(in.owing)
}

func (l *Log) sendConfirmations(ctx context.Context) {
	in, client := &l.inbox, l.config.Link.Messenger(l.channel(l.id))
	for {
		select {
		case <-in.owing:
		case <-ctx.Done():
			return
		}
		pipe := link.ClientFor(client, l.channel(l.id)).Pipeline()
		in.mu.Lock()
		for writer, applied := range in.owed {
			pipe.Publish(ctx, l.channel(writer), l.id+" "+formatEpoch(applied.Epoch)+" "+strconv.FormatInt(applied.Number, 10))
		}
		clear(in.owed)
		in.mu.Unlock()
		_, _ = pipe.Exec(ctx) // If this fails, the writers wait for the lease to end.
	}
}

func (in *inbox) receiveConfirmation(message string) {
	words := strings.Split(message, " ")
	if len(words) != 3 {
		return
	}
	from, applied := words[0], Position{parseEpoch(words[1]), parseNumber(words[2])}
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.confirmed[from].Covers(applied) {
		in.confirmed[from] = applied
	}
	close(in.arrived)
	in.arrived = make(chan struct{})
}

// Check reports why this instance cannot use the log, if it cannot.
func (l *Log) Check(ctx context.Context) error {
	if err := l.Renew(ctx); err != nil && err != ErrSettling { //nolint:errorlint // It is never wrapped.
		return err
	}
	client := l.config.Link.Messenger(l.channel(l.id))
	pubsub := client.Subscribe(ctx, l.channel("check"))
	defer pubsub.Close()
	_, err := pubsub.ReceiveTimeout(ctx, l.config.Timeout)
	if err == nil {
		err = client.Publish(ctx, l.channel("check"), "").Err()
	}
	if err != nil {
		return fmt.Errorf("pub/sub fails on the channels that begin with %q, so every write would wait for a whole read lease: %w", l.config.Prefix, link.Explain(err))
	}
	return nil
}
