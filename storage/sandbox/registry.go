package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
)

const (
	// MaxSandboxes is how many one instance keeps at once.
	MaxSandboxes = 64
	// idleLimit ends the sandbox of a runner that went away.
	idleLimit = time.Minute
)

// ErrBadSpec wraps what is wrong with a request's Header or Control.
var ErrBadSpec = errors.New("bad run")

// Registry holds the sandboxes of one instance.
type Registry struct {
	// Instance tells this process from the others behind a load balancer.
	Instance string

	backends *storage.Backends
	mu       sync.RWMutex
	byID     map[string]*lodger
}

// lodger is a sandbox with its place in the registry.
type lodger struct {
	*sandbox
	opened func() error // opens it once
	idle   *time.Timer
	busy   sync.Mutex // one Control, or the close, at a time
	gone   bool
}

// NewRegistry returns an empty one.
func NewRegistry(backends *storage.Backends) *Registry {
	return &Registry{Instance: rand.Text()[:8], backends: backends, byID: map[string]*lodger{}}
}

// Cache returns the cache of the sandbox that header describes.
func (r *Registry) Cache(header string) (*storage.ItemCache, error) {
	l, err := r.ensure(header)
	if err != nil {
		return nil, err
	}
	return l.current.Load(), nil
}

// Control applies control to the sandbox that header describes.
func (r *Registry) Control(ctx context.Context, header string, control Control) (Report, error) {
	if control.End {
		if l := r.find(header); l != nil {
			r.evict(l, true)
		}
		return Report{Instance: r.Instance}, nil
	}
	l, err := r.ensure(header)
	if err != nil {
		return Report{}, err
	}
	l.busy.Lock()
	defer l.busy.Unlock()
	if l.gone {
		return Report{}, cache.ErrClosed
	}
	l.idle.Reset(idleLimit)
	err = l.apply(ctx, control)
	report := l.origin.report(control.Seen[r.Instance])
	report.Instance = r.Instance
	return report, err
}

// Close releases every sandbox.
func (r *Registry) Close() {
	r.mu.RLock()
	var closing sync.WaitGroup
	for _, l := range r.byID {
		closing.Go(func() { r.evict(l, false) })
	}
	r.mu.RUnlock()
	closing.Wait()
}

func (r *Registry) find(header string) *lodger {
	id, _, _ := strings.Cut(header, " ")
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.byID[id]
}

func (r *Registry) ensure(header string) (l *lodger, err error) {
	if l = r.find(header); l == nil {
		if l, err = r.add(header); err != nil {
			return nil, err
		}
	}
	if err := l.opened(); err != nil {
		r.evict(l, false)
		return nil, err
	}
	return l, nil
}

func (r *Registry) add(header string) (*lodger, error) {
	spec, err := decodeSpec(header)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSpec, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.byID[spec.ID]; l != nil {
		return l, nil
	}
	if len(r.byID) >= MaxSandboxes {
		return nil, fmt.Errorf("%w: %d runs are under way", cache.ErrOverloaded, MaxSandboxes)
	}
	l := &lodger{sandbox: newSandbox(r.backends, spec)}
	l.idle = time.AfterFunc(idleLimit, func() { r.evict(l, false) })
	l.opened = sync.OnceValue(func() error {
		l.idle.Stop() // a warm-up may be long
		defer l.idle.Reset(idleLimit)
		return l.open(context.Background())
	})
	r.byID[spec.ID] = l
	return l, nil
}

func (r *Registry) evict(l *lodger, over bool) {
	_ = l.opened() // never close one that is still opening
	l.busy.Lock()
	defer l.busy.Unlock()
	if l.gone {
		return
	}
	l.gone = true
	l.idle.Stop()
	if err := l.close(over); err != nil {
		slog.Warn("a run was not cleaned up", "error", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byID, l.spec.ID)
}
