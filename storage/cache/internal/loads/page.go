package loads

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/batch"
)

// stragglerWait is the longest that a page's query waits for a key whose
// lookup is slow, as it is on a frozen shard.
const stragglerWait = 250 * time.Millisecond

// Page gathers the loads of several concurrent reads into one query.
//
// Each read goes through its strategy as it would alone. It ends up asking for
// a load, or passing, because it found a value or is about to wait for somebody
// else. When every read has done one or the other, the query runs. No read
// delays the query while it waits, so pages that overlap cannot deadlock.
type Page[V any] struct {
	query func(keys []string) (map[string]V, error)
	late  batch.Queue[*wanted[V]] // for reads that need a load after all

	mu        sync.Mutex
	undecided int
	first     []*wanted[V]
	sent      bool
	ready     chan struct{} // closed when no read is undecided
	answered  chan struct{}
}

type wanted[V any] struct {
	key   string
	value V
	found bool
	err   error
}

// NewPage returns a page of so many reads, each of which must Join it.
func NewPage[V any](reads int, query func(keys []string) (map[string]V, error)) *Page[V] {
	p := &Page[V]{query: query, undecided: reads, ready: make(chan struct{}), answered: make(chan struct{})}
	p.late.Send = func(_ context.Context, all []*wanted[V]) { p.send(all) }
	return p
}

// Seat is one read's place in a page.
type Seat[V any] struct {
	page    *Page[V]
	decided atomic.Bool
}

type seatKey struct{}

// Join returns the context for one of the page's reads. That read must call
// Pass with it, at the latest when it ends.
func (p *Page[V]) Join(ctx context.Context) context.Context {
	return context.WithValue(ctx, seatKey{}, &Seat[V]{page: p})
}

// SeatOf returns the seat of the read that has ctx, or nil if it is in no page.
func SeatOf[V any](ctx context.Context) *Seat[V] {
	seat, _ := ctx.Value(seatKey{}).(*Seat[V])
	return seat
}

// Pass tells the read's page, if it has one, not to wait for it.
func Pass(ctx context.Context) {
	if seat, ok := ctx.Value(seatKey{}).(interface{ pass() }); ok {
		seat.pass()
	}
}

// Leave is Pass for a read that will load alone. It returns a context with no seat.
func Leave(ctx context.Context) context.Context {
	Pass(ctx)
	return context.WithValue(ctx, seatKey{}, nil)
}

func (s *Seat[V]) pass() {
	if s.decided.Swap(true) {
		return
	}
	s.page.mu.Lock()
	defer s.page.mu.Unlock()
	if s.page.undecided--; s.page.undecided == 0 {
		close(s.page.ready)
	}
}

// Load has key loaded with the rest of the page, by a query that begins after this call.
func (s *Seat[V]) Load(ctx context.Context, key string) (value V, found bool, err error) {
	p, w := s.page, &wanted[V]{key: key}
	p.mu.Lock()
	late := p.sent
	if !late {
		if p.first = append(p.first, w); len(p.first) == 1 {
			go p.sendFirst()
		}
	}
	p.mu.Unlock()
	s.pass()

	if late {
		err = p.late.Do(ctx, w)
	} else {
		select {
		case <-p.answered:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return value, false, err
	}
	return w.value, w.found, w.err
}

func (p *Page[V]) sendFirst() {
	defer close(p.answered)
	select {
	case <-p.ready:
	case <-time.After(stragglerWait):
	}
	p.mu.Lock()
	p.sent = true
	p.mu.Unlock()
	p.send(p.first)
}

func (p *Page[V]) send(all []*wanted[V]) {
	keys := make([]string, len(all))
	for i, w := range all {
		keys[i] = w.key
	}
	values, err := p.query(keys)
	for _, w := range all {
		w.value, w.found = values[w.key]
		w.err = err
	}
}
