package link

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/batch"
	"github.com/stampede/stampede/storage/cache/internal/clock"
)

// shard is one place where keys live. Over time different servers may fill it.
type shard struct {
	link *Link
	// Idempotent calls have a queue with no FullAt. Their repeats share a reply, so larger batches are better.
	normal, urgent, idempotent batch.Queue[*Call]
	// severalSlots means that one script may touch keys of different cluster slots.
	severalSlots atomic.Bool

	mu       sync.Mutex
	trusted  string // the name of the last server that was known to have settled
	newcomer string // the name of a server that is settling, if there is one
	since    clock.Instant
	// history lets scripts recognise the trusted server quickly, until historyEnds.
	history     string
	historyEnds clock.Instant
}

// historyLife makes every instance work out the server's name again now and
// then. Otherwise they could disagree on it after a CONFIG RESETSTAT.
const historyLife = time.Second

// fullBatch is about where a trip's fixed cost stops mattering.
const fullBatch = 48

func newShard(l *Link, severalSlots bool) *shard {
	s := &shard{link: l}
	s.severalSlots.Store(severalSlots)
	s.normal.Send, s.urgent.Send, s.idempotent.Send = s.send, s.send, s.send
	s.normal.FullAt = fullBatch
	return s
}

func (s *shard) run(ctx context.Context, script *Script, calls []*Call) error {
	for _, call := range calls {
		call.script = script
	}
	queue := &s.normal
	if script.Urgent {
		queue = &s.urgent
	} else if script.Idempotent {
		queue = &s.idempotent
	}
	if err := queue.Do(ctx, calls...); err != nil {
		return err
	}
	for _, call := range calls {
		if call.err != nil {
			return call.err
		}
	}
	return nil
}

// trustedServer names the server on which scripts may store.
func (s *shard) trustedServer() (name, history string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.newcomer != "" && clock.Now()-s.since >= time.Duration(s.link.settleTime.Load()) {
		s.trusted, s.newcomer, s.history = s.newcomer, "", ""
	}
	if clock.Now() >= s.historyEnds {
		s.history = ""
	}
	return s.trusted, s.history
}

// saw records which server answered.
func (s *shard) saw(server Server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !server.Settling:
		if s.history != server.history || s.trusted != server.Name {
			s.historyEnds = clock.Now() + historyLife
		}
		s.trusted, s.newcomer, s.history = server.Name, "", server.history
	case server.Name != s.newcomer && server.Name != s.trusted:
		s.newcomer, s.since = server.Name, clock.Now()
	}
}
