package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// sandbox is one test's cache on one instance.
type sandbox struct {
	backends *storage.Backends
	spec     Spec
	origin   origin
	redis    redis.UniversalClient
	proxy    *proxy.Proxy // nil unless spec.Proxied
	bloom    *cache.Bloom

	watch caches.Watch
	// excusedUntil is when failures of Redis stop being the run's own doing.
	excusedUntil atomic.Pointer[time.Time]
	fleet        string // see Report.Fleet

	current  atomic.Pointer[storage.ItemCache]
	retiring sync.WaitGroup
	closing  chan struct{}
}

func newSandbox(backends *storage.Backends, spec Spec) *sandbox {
	s := &sandbox{backends: backends, spec: spec, origin: origin{began: time.Now()}, redis: backends.Redis, closing: make(chan struct{})}
	s.origin.database.capacity = int64(spec.Capacity)
	s.excuseRedis(0)
	s.watch.RedisExcused = func() bool { return time.Now().Before(*s.excusedUntil.Load()) }
	return s
}

// recoveryTime is how long a Redis client may go on failing after its link has healed.
const recoveryTime = 3 * time.Second

func (s *sandbox) excuseRedis(length time.Duration) {
	s.excusedUntil.Store(new(time.Now().Add(length)))
}

// joinFleet agrees with the other instances on a random word, through a Redis key whose
// name comes from the database. An instance with another Redis or database gets another word.
func (s *sandbox) joinFleet(ctx context.Context) {
	key := s.name() + ":fleet"
	err := s.backends.Redis.SetNX(ctx, key, rand.Text(), run.MaxDuration).Err()
	if err == nil {
		s.fleet, err = s.backends.Redis.Get(ctx, key).Result()
	}
	s.watch.RedisFailed(err)
}

func (s *sandbox) name() string { return s.backends.RunName(s.spec.ID) }

func (s *sandbox) scope() catalog.Scope { return s.backends.Catalog.Private(s.spec.ID) }

func (s *sandbox) open(ctx context.Context) error {
	s.joinFleet(ctx)
	if s.spec.Proxied {
		relay, connection := proxy.New(), s.backends.Connection()
		connection.Route = relay.Route
		client, err := connection.Open()
		if err != nil {
			return err
		}
		s.proxy, s.redis = relay, client
	}
	if s.spec.Settings.Bloom {
		var err error
		if s.bloom, err = caches.NewBloom(ctx, s.backends, s.config(s.spec.Settings), s.spec.Keys); err != nil {
			return err
		}
	}
	if err := s.useSettings(s.spec.Settings); err != nil {
		return err
	}
	return s.current.Load().Warm(ctx, catalog.Keys(cmp.Or(s.spec.WarmFrom, 1), s.spec.Settings.Warm)...)
}

func (s *sandbox) config(settings run.Settings) cache.Config[*catalog.Item] {
	config := caches.Config(s.backends, s.spec.Strategy, settings, s.scope())
	config.Name, config.Redis, config.Bloom = s.name(), s.redis, s.bloom
	s.watch.Attach(&config)
	config.Source.Load = s.origin.wrap(config.Source.Load)
	caches.AroundWrites(&config.Source, s.origin.unlessDown)
	if config.Changes != nil {
		config.Changes = faultyFeed{config.Changes, &s.origin}
	}
	if !s.spec.NoGutter {
		config.Gutter = s.backends.Gutter
	}
	profile, _ := s.spec.Strategy.Profile() // The spec was checked when it arrived.
	config.AddOns, _ = config.For(profile)  // So the gutter is the only add-on that this can leave out.
	return config
}

// useSettings replaces the cache with one that has the new settings. The old cache stays
// open until its requests have had time to finish.
func (s *sandbox) useSettings(settings run.Settings) error {
	if err := caches.CheckFor(settings, s.spec.Strategy); err != nil {
		return err
	}
	open := caches.New
	if s.current.Load() != nil { // Redis was checked for the first, and may be frozen by now.
		open = cache.New
	}
	next, err := open(s.spec.Strategy, s.config(settings))
	if err != nil {
		return err
	}
	if old := s.current.Swap(next); old != nil {
		s.retiring.Go(func() {
			select {
			case <-time.After(settings.Timeout()):
			case <-s.closing:
			}
			ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
			defer cancel()
			_ = old.Close(ctx) // The new cache flushes any writes that are still queued.
		})
	}
	return nil
}

func (s *sandbox) apply(ctx context.Context, control Control) (err error) {
	if control.Redis != nil {
		if s.proxy == nil {
			return errors.New("this run has no proxy before Redis")
		}
		if *control.Redis == (proxy.Link{}) {
			s.excuseRedis(recoveryTime)
		} else {
			s.excuseRedis(run.MaxDuration)
		}
		s.proxy.Set(*control.Redis)
	}
	if control.Origin != nil {
		s.origin.setFault(*control.Origin)
	}
	if control.Settings != nil {
		err = s.useSettings(*control.Settings)
	}
	if control.Expire != "" {
		err = errors.Join(err, s.current.Load().Invalidate(ctx, control.Expire))
	}
	if control.Empty {
		err = errors.Join(err, storage.DeleteKeys(ctx, s.backends.Redis, s.name()))
	}
	return err
}

const closeTimeout = 5 * time.Second

// close releases the sandbox. It deletes the test's rows and keys only if the test is
// over, because until then other instances may be using them.
func (s *sandbox) close(over bool) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if s.proxy != nil {
		s.proxy.Set(proxy.Link{})
	}
	s.origin.setFault(OriginFault{})
	close(s.closing)
	s.retiring.Wait()
	if current := s.current.Load(); current != nil {
		err = current.Close(ctx)
	}
	if s.bloom != nil {
		s.bloom.Close()
	}
	if s.proxy != nil {
		err = errors.Join(err, s.redis.Close())
		s.proxy.Close()
	}
	if over {
		err = errors.Join(err, s.scope().Drop(ctx), storage.DeleteKeys(ctx, s.backends.Redis, s.name()))
	}
	return err
}
