package cache

import (
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/stampede/stampede/storage/cache/internal/fingerprint"
	"github.com/stampede/stampede/storage/cache/internal/link"
	"github.com/stampede/stampede/storage/cache/internal/loads"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
	"github.com/stampede/stampede/storage/cache/internal/writelog"
)

// keyFormat is part of every Redis key. Raise it when what a key holds changes.
const keyFormat = "v2"

// retryPause separates attempts at something that has just failed.
const retryPause = 250 * time.Millisecond

// core is what all strategies share: settings, the origin and background work.
type core[V any] struct {
	tasks *tasks.Group
	Config[V]
	profile Profile
	prefix  string
	// build is the fingerprint of V and the Codec. Redis keeps a value for each
	// build, so that two versions of a program never misread each other's bytes.
	build string

	origin       *loads.Origin
	lastLoadTime atomic.Int64 // a time.Duration
	// stamp marks each load with the moment at which it began. Only Coherent sets it.
	stamp func() writelog.Stamp
	// uncached holds the loads whose results may not be stored.
	uncached flights[V]

	link  *link.Link      // nil unless the strategy uses Redis
	local *localMemory[V] // nil unless the strategy keeps values in memory
	dirty *dirty

	counts   counts
	warnings sync.Map // from a message to its *rate.Sometimes
}

func newCore[V any](profile Profile, config Config[V]) *core[V] {
	c := &core[V]{
		tasks:   tasks.NewGroup(),
		Config:  config,
		profile: profile,
		prefix:  config.Name + ":" + keyFormat + ":" + string(profile.Strategy) + ":",
		build:   fingerprint.Of[V](config.Codec),
		origin:  &loads.Origin{Timeout: config.Timeout, Limit: config.limit(), Carry: config.LoadContext},
	}
	c.uncached = newFlights[V](c.tasks)
	if profile.UsesRedis() {
		c.link = link.Open(config.Redis, config.ReadLease)
	}
	return c
}

// redisKey names one copy of key. The braces put a value and its lock in one
// cluster slot, and each copy in its own.
func (c *core[V]) redisKey(key string, copyNumber int) string {
	return c.prefix + "{" + strconv.Itoa(copyNumber) + ":" + key + "}"
}

// warn logs a failure that no caller will hear of. Each kind of failure is
// logged at most every few seconds, so that a frequent one hides no other.
func (c *core[V]) warn(what string, err error) {
	if err == nil || c.tasks.Stopped() {
		return
	}
	throttle, found := c.warnings.Load(what)
	if !found {
		throttle, _ = c.warnings.LoadOrStore(what, &rate.Sometimes{Interval: 5 * time.Second})
	}
	throttle.(*rate.Sometimes).Do(func() { c.Logger.Warn(what, "cache", c.Name, "strategy", c.profile.Strategy, "error", err) })
}
