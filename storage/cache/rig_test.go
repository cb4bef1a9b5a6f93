package cache_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// never is a duration that no test outlasts.
const never = time.Hour

// rig makes the instances of one fleet: one strategy, name and origin. A test
// changes config before it starts them.
type rig struct {
	cache.Profile
	t       *testing.T
	servers *servers
	origin  *origin
	config  cache.Config[int]
}

func newRig(t *testing.T, s *servers, strategy cache.Strategy) *rig {
	profile, err := strategy.Profile()
	testbed.Must(t, err)
	o := newOrigin()
	return &rig{Profile: profile, t: t, servers: s, origin: o, config: cache.Config[int]{
		Name: rand.Text(), TTL: never, Source: o.source(),
		Options: cache.Options{
			Timeout: 30 * time.Second, LockTTL: never, ReadLease: 200 * time.Millisecond, FlushEvery: 50 * time.Millisecond,
		},
	}}
}

// instance is a cache with a Redis client of its own.
type instance struct {
	*cache.Cache[int]
	t    *testing.T
	link *proxy.Proxy // only from startBehindProxy
}

func (r *rig) start(hooks ...redis.Hook) *instance {
	return r.startOn(open(r.t, cache.Connection{URL: r.servers.url + patient, Mode: r.servers.mode}, hooks...))
}

// startBehindProxy starts an instance whose link to Redis the test can break.
func (r *rig) startBehindProxy(timeout string, hooks ...redis.Hook) *instance {
	link := proxy.New()
	r.t.Cleanup(link.Close)
	in := r.startOn(open(r.t, cache.Connection{URL: r.servers.url + timeout, Mode: r.servers.mode, Route: link.Route}, hooks...))
	in.link = link
	return in
}

// startAs starts an instance of the fleet from a program with another type of value.
func startAs[V any](r *rig, source cache.Source[V], codec cache.Codec[V]) (*cache.Cache[V], error) {
	c, err := cache.New(r.Strategy, cache.Config[V]{
		Name: r.config.Name, TTL: r.config.TTL, Options: r.config.Options, Source: source, Codec: codec,
		Redis: open(r.t, cache.Connection{URL: r.servers.url + patient, Mode: r.servers.mode}),
	})
	if err == nil {
		r.t.Cleanup(func() { _ = c.Close(r.t.Context()) })
	}
	return c, err
}

func (r *rig) startOn(client redis.UniversalClient) *instance {
	config := r.config
	config.Redis = client
	if r.servers != nil && r.servers.wrap != nil {
		config.Redis = r.servers.wrap(client)
	}
	c, err := cache.New(r.Strategy, config)
	testbed.Must(r.t, err)
	// The context has ended by then, so nothing is drained: tests that care call Close.
	r.t.Cleanup(func() { _ = c.Close(r.t.Context()) })
	return &instance{Cache: c, t: r.t}
}

// redisKeys lists this fleet's keys that end in a pattern.
func (r *rig) redisKeys(pattern string) (keys []string) {
	for _, server := range r.servers.each {
		found, err := server.Keys(r.t.Context(), r.config.Name+":*"+pattern).Result()
		testbed.Must(r.t, err)
		keys = append(keys, found...)
	}
	return keys
}

// endHolds stands in for the wait until every hold and lock has run out.
func (r *rig) endHolds() {
	for _, key := range r.locks() {
		testbed.Must(r.t, r.servers.admin.Del(r.t.Context(), key).Err())
	}
}

// locks lists the keys that keep others from loading or storing.
func (r *rig) locks() []string {
	return slices.DeleteFunc(append(r.redisKeys(":lock"), r.redisKeys(":guard")...), func(key string) bool {
		return keepsVersions(r.Profile) && strings.HasPrefix(r.servers.admin.Get(r.t.Context(), key).Val(), "L")
	})
}

func (r *rig) wantLoads(key string, want int) {
	r.t.Helper()
	if got := r.origin.loadsOf(key); got != want {
		r.t.Fatalf("%s: %d loads of %q, want %d", r.Strategy, got, key, want)
	}
}

// reading is what Get returned, with "not found" as the value absent.
type reading struct {
	value   int
	outcome cache.Outcome
	err     error
}

func (in *instance) read(ctx context.Context, key string) reading {
	value, outcome, err := in.Get(ctx, key)
	if errors.Is(err, cache.ErrNotFound) {
		err = nil
	}
	return reading{value, outcome, err}
}

// begin starts a read and returns once it is inside Get.
func (in *instance) begin(ctx context.Context, key string) <-chan reading {
	watched, done := &watchedContext{Context: ctx, used: make(chan struct{})}, make(chan reading, 1)
	go func() {
		done <- in.read(watched, key)
		watched.Done()
	}()
	<-watched.used
	return done
}

// watchedContext tells when its reader first prepares to wait.
type watchedContext struct {
	context.Context
	once sync.Once
	used chan struct{}
}

func (c *watchedContext) Done() <-chan struct{} {
	c.once.Do(func() { close(c.used) })
	return c.Context.Done()
}

func (got reading) is(t *testing.T, want int) cache.Outcome {
	t.Helper()
	if got.err != nil || got.value != want {
		t.Fatalf("read %d (%v, error %v), want %d", got.value, got.outcome, got.err, want)
	}
	return got.outcome
}

func (in *instance) want(key string, value int) cache.Outcome {
	in.t.Helper()
	return in.read(in.t.Context(), key).is(in.t, value)
}

func (in *instance) wantAs(key string, value int, outcome cache.Outcome) {
	in.t.Helper()
	if got := in.want(key, value); got != outcome {
		in.t.Fatalf("%s: the read of %q was a %v, want a %v", in.Strategy(), key, got, outcome)
	}
}

// wantUntilCached reads until it gets a hit, and wants value every time.
func (in *instance) wantUntilCached(key string, value int) {
	in.t.Helper()
	testbed.Eventually(in.t, string(in.Strategy())+" has a hit", func() bool {
		in.t.Helper()
		return in.want(key, value) == cache.Hit || !must(in.Strategy().Profile()).Caches()
	})
}

// awaitValue reads until it gets value, whatever comes before.
func (in *instance) awaitValue(key string, value int) {
	in.t.Helper()
	testbed.Eventually(in.t, string(in.Strategy())+" serves the value", func() bool {
		got := in.read(in.t.Context(), key)
		return got.err == nil && got.value == value
	})
}

// write puts value, or deletes the key if value is absent.
func (in *instance) write(key string, value int) {
	in.t.Helper()
	if value == absent {
		testbed.Must(in.t, in.Delete(in.t.Context(), key))
		return
	}
	saved, err := in.Put(in.t.Context(), key, value)
	reading{value: saved, err: err}.is(in.t, value)
}

// put starts a write, and returns where its error will arrive.
func (in *instance) put(key string, value int) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := in.Put(context.Background(), key, value)
		done <- err
	}()
	return done
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}

// afterReply is a go-redis hook that sees each round trip once it is answered.
type afterReply func(commands ...redis.Cmder)

func (afterReply) DialHook(next redis.DialHook) redis.DialHook { return next }

func (see afterReply) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error {
		command.SetErr(next(ctx, command)) // go-redis would set it only after its hooks.
		see(command)
		return command.Err()
	}
}

func (see afterReply) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, commands []redis.Cmder) error {
		defer see(commands...)
		return next(ctx, commands)
	}
}

// mentioning counts the commands that succeeded and have text within an argument.
func mentioning(text string, commands []redis.Cmder) (n int64) {
	for _, command := range commands {
		if (command.Err() == nil || errors.Is(command.Err(), redis.Nil)) && slices.ContainsFunc(command.Args(), func(arg any) bool {
			if pointer, ok := arg.(*string); ok {
				arg = *pointer
			}
			return strings.Contains(fmt.Sprintf("%s", arg), text)
		}) {
			n++
		}
	}
	return n
}

// onSomeKey repeats a test with new keys until it holds. It is for behaviour that
// a busy machine may rightly change, by making the cache run out of patience.
func onSomeKey(t *testing.T, what string, holds func(key string) bool) {
	t.Helper()
	testbed.Eventually(t, what, func() bool { return holds(rand.Text()) })
}

// eachStrategy runs test in parallel for the strategies that fit.
func eachStrategy(t *testing.T, s *servers, fits func(cache.Profile) bool, test func(*testing.T, *rig)) {
	for _, profile := range cache.Profiles() {
		if fits(profile) {
			t.Run(string(profile.Strategy), func(t *testing.T) {
				t.Parallel()
				test(t, newRig(t, s, profile.Strategy))
			})
		}
	}
}

func all(cache.Profile) bool { return true }

func caching(p cache.Profile) bool { return p.Caches() }

// fenced picks the strategies that cache, and yet promise no outdated reads.
func fenced(p cache.Profile) bool { return p.Caches() && p.Promises(cache.NoOutdatedReads) }

// keepsVersions picks those whose values are not shared, so that Redis has only a version of each.
func keepsVersions(p cache.Profile) bool { return fenced(p) && !p.Promises(cache.OneLoadPerFleet) }

func both(a, b func(cache.Profile) bool) func(cache.Profile) bool {
	return func(p cache.Profile) bool { return a(p) && b(p) }
}

func promising(g cache.Guarantee) func(cache.Profile) bool {
	return func(p cache.Profile) bool { return p.Promises(g) }
}
