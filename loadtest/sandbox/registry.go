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
	"github.com/stampede/stampede/storage/catalog"
)

const (
	// MaxSandboxes is how many one instance keeps at once.
	MaxSandboxes = 64
	// idleLimit is how long a sandbox lasts without a Control. After that its runner is taken
	// to be gone.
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
	byID     map[string]*entry
}

// entry is a sandbox, with what the registry needs to open it once and close it once.
type entry struct {
	*sandbox
	opened   func() error // opens it once
	idle     *time.Timer
	busy     sync.Mutex // held during a Control, and while closing
	gone     bool
	lastBeat time.Time
}

// NewRegistry returns a registry with no sandboxes.
func NewRegistry(backends *storage.Backends) *Registry {
	return &Registry{Instance: rand.Text()[:8], backends: backends, byID: map[string]*entry{}}
}

// Cache returns the cache of the sandbox that header describes.
func (r *Registry) Cache(header string) (*storage.ItemCache, error) {
	e, err := r.ensure(header)
	if err != nil {
		return nil, err
	}
	return e.current.Load(), nil
}

// WriteOutside saves a change in the sandbox's rows, and tells no cache.
func (r *Registry) WriteOutside(ctx context.Context, header, key string, change *catalog.Item) (saved *catalog.Item, err error) {
	e, err := r.ensure(header)
	if err != nil {
		return nil, err
	}
	err = e.origin.unlessDown(func() error {
		saved, err = e.scope().Source(0).Save(ctx, key, change)
		return err
	})
	return saved, err
}

// Control applies control to the sandbox that header describes.
func (r *Registry) Control(ctx context.Context, header string, control Control) (Report, error) {
	if control.End {
		if e := r.find(header); e != nil {
			r.evict(e, true)
		}
		return Report{Instance: r.Instance}, nil
	}
	e, err := r.ensure(header)
	if err != nil {
		return Report{}, err
	}
	e.busy.Lock()
	defer e.busy.Unlock()
	if e.gone {
		return Report{}, cache.ErrClosed
	}
	e.idle.Reset(idleLimit)
	e.heartbeat(ctx)
	var elsewhere int64
	for instance, loads := range control.InFlight {
		if instance != r.Instance {
			elsewhere += loads
		}
	}
	e.origin.database.setElsewhere(elsewhere)
	err = e.apply(ctx, control)
	report := e.origin.report(control.Seen[r.Instance])
	report.Instance, report.Fleet, report.Failures = r.Instance, e.fleet, e.watch.Failures()
	report.Memory = e.memory()
	return report, err
}

// heartbeat passes on, now and then, that the runner is alive. A frozen Redis must not hold
// up the runner, and the next beat makes up for a lost one.
func (e *entry) heartbeat(ctx context.Context) {
	if time.Since(e.lastBeat) < storage.HeartbeatEvery {
		return
	}
	e.lastBeat = time.Now()
	ctx, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	_ = e.backends.Heartbeat(ctx, e.spec.ID)
}

// Close releases every sandbox.
func (r *Registry) Close() {
	r.mu.RLock()
	var closing sync.WaitGroup
	for _, e := range r.byID {
		closing.Go(func() { r.evict(e, false) })
	}
	r.mu.RUnlock()
	closing.Wait()
}

func (r *Registry) find(header string) *entry {
	id, _, _ := strings.Cut(header, " ")
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.byID[id]
}

func (r *Registry) ensure(header string) (e *entry, err error) {
	if e = r.find(header); e == nil {
		if e, err = r.add(header); err != nil {
			return nil, err
		}
	}
	if err := e.opened(); err != nil {
		r.evict(e, false)
		return nil, err
	}
	return e, nil
}

func (r *Registry) add(header string) (*entry, error) {
	spec, err := decodeSpec(header)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSpec, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.byID[spec.ID]; e != nil {
		return e, nil
	}
	if len(r.byID) >= MaxSandboxes {
		return nil, fmt.Errorf("%w: %d runs are under way", cache.ErrOverloaded, MaxSandboxes)
	}
	e := &entry{sandbox: newSandbox(r.backends, spec)}
	e.idle = time.AfterFunc(idleLimit, func() {
		r.evict(e, false)
		r.backends.SweepLeftovers(context.Background())
	})
	e.opened = sync.OnceValue(func() error {
		e.idle.Stop() // The warm-up may take longer than idleLimit.
		defer e.idle.Reset(idleLimit)
		return e.open(context.Background())
	})
	r.byID[spec.ID] = e
	return e, nil
}

func (r *Registry) evict(e *entry, over bool) {
	_ = e.opened() // never close one that is still opening
	e.busy.Lock()
	defer e.busy.Unlock()
	if e.gone {
		return
	}
	e.gone = true
	e.idle.Stop()
	if err := e.close(over); err != nil {
		slog.Warn("a run was not cleaned up", "error", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byID, e.spec.ID)
}
