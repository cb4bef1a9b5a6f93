package cache

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Mode is how the Redis servers behind a URL are arranged.
type Mode string

// In every mode but Standalone, further servers are addr parameters of the URL.
const (
	Standalone Mode = "standalone"
	Cluster    Mode = "cluster"
	Sentinel   Mode = "sentinel"
	Ring       Mode = "ring"
)

const (
	// redisTimeout bounds a whole command, unless the URL sets read_timeout.
	// Much less would turn a busy machine into a false outage.
	redisTimeout = 1500 * time.Millisecond
	poolSize     = 64
)

// Connect returns a client for one Redis server, set up as a cache needs it: a
// frozen server costs one short timeout, and no command is sent twice.
func Connect(url string) (redis.UniversalClient, error) {
	return Connection{URL: url}.Open()
}

// Connection describes any arrangement of Redis servers.
type Connection struct {
	// URL is as go-redis parses it for the Mode; a Ring's is spelled like a
	// Cluster's. Errors never repeat it, since it may hold a password.
	URL  string
	Mode Mode
	// Route, if set, gives the address to dial in order to reach a server.
	Route func(server string) string
}

// Open is Connect for any Mode. It does not wait for the servers.
func (c Connection) Open() (redis.UniversalClient, error) {
	address, err := checkURL(c.URL)
	if err != nil {
		return nil, err
	}
	switch cmp.Or(c.Mode, Standalone) {
	case Standalone:
		o, err := redis.ParseURL(address)
		if err != nil {
			return nil, err
		}
		o.Dialer = c.dialer(o.TLSConfig, o.DialTimeout)
		return bounded(redis.NewClient(o), o.ReadTimeout), nil
	case Sentinel:
		o, err := redis.ParseFailoverURL(address)
		if err != nil {
			return nil, err
		}
		if o.MasterName == "" {
			return nil, errors.New("a Sentinel URL needs ?master_name=NAME")
		}
		o.Dialer = c.dialer(o.TLSConfig, o.DialTimeout)
		return bounded(redis.NewFailoverClient(o), o.ReadTimeout), nil
	case Cluster:
		o, err := redis.ParseClusterURL(address)
		if err != nil {
			return nil, err
		}
		o.Dialer = c.dialer(o.TLSConfig, o.DialTimeout)
		o.ClusterStateReloadInterval = time.Second // to follow a failover soon
		return bounded(redis.NewClusterClient(o), o.ReadTimeout), nil
	case Ring:
		o, err := redis.ParseClusterURL(address)
		if err != nil {
			return nil, err
		}
		return redis.NewRing(c.ringOptions(o)), nil
	}
	return nil, fmt.Errorf("unknown Redis mode %q: choose from standalone, cluster, sentinel, ring", c.Mode)
}

// checkURL refuses what go-redis would misread, and fills in a cache's defaults.
func checkURL(address string) (string, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "redis://" + address
	}
	u, err := url.Parse(address)
	switch {
	// An @ past the host means that a password was cut at a /, ? or #. Its
	// pieces would show in errors, as a host, a database or an option.
	case err != nil || (u.Scheme != "unix" && strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")):
		return "", errors.New("not a Redis URL: write redis://[user:password@]host:port, and percent-encode the password")
	case strings.Contains(u.Host, ","):
		return "", errors.New("a Redis URL names one host: add the others as ?addr=host:port&addr=host:port")
	case u.Host == "" && u.Scheme != "unix":
		return "", errors.New("the Redis URL names no host")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return "", errors.New("the Redis URL's parameters are malformed: percent-encode the password")
	}
	for _, name := range []string{"read_only", "replica_only", "route_randomly", "route_by_latency"} {
		if query.Has(name) {
			return "", fmt.Errorf("%s is refused: a replica can still hold a value that a write removed", name)
		}
	}
	for name, value := range map[string]string{
		"max_retries": "-1", "dialer_retries": "1", "context_timeout_enabled": "true",
		"read_timeout": redisTimeout.String(), "pool_size": strconv.Itoa(poolSize),
		"dial_timeout": cmp.Or(query.Get("read_timeout"), redisTimeout.String()),
	} {
		if !query.Has(name) {
			query.Set(name, value)
		}
	}
	u.RawQuery = query.Encode()
	return u.String(), nil
}

func (c Connection) ringOptions(o *redis.ClusterOptions) *redis.RingOptions {
	shards := map[string]string{}
	for _, addr := range o.Addrs {
		shards[addr] = addr
	}
	return &redis.RingOptions{
		Addrs: shards, Username: o.Username, Password: o.Password, Dialer: c.dialer(o.TLSConfig, o.DialTimeout),
		MaxRetries: o.MaxRetries, DialerRetries: o.DialerRetries, ContextTimeoutEnabled: o.ContextTimeoutEnabled,
		DialTimeout: o.DialTimeout, ReadTimeout: o.ReadTimeout, PoolSize: o.PoolSize,
		// The hook goes on each shard, because the caches send most commands straight to one.
		NewClient: func(shard *redis.Options) *redis.Client { return bounded(redis.NewClient(shard), o.ReadTimeout) },
		// Keys never move off a shard that is down: it would return with values
		// whose deletes went elsewhere.
		HeartbeatFn: func(context.Context, *redis.Client) bool { return true },
	}
}

func (c Connection) dialer(secure *tls.Config, timeout time.Duration) func(ctx context.Context, network, server string) (net.Conn, error) {
	dial := redis.NewDialer(&redis.Options{DialTimeout: timeout, TLSConfig: secure})
	if c.Route == nil {
		return dial
	}
	return func(ctx context.Context, network, server string) (net.Conn, error) {
		return dial(ctx, network, c.Route(server))
	}
}

// bounded gives each command one deadline, over the pool, the dial and redirects.
func bounded[Client redis.UniversalClient](client Client, timeout time.Duration) Client {
	if timeout > 0 {
		client.AddHook(deadline(timeout))
	}
	return client
}

type deadline time.Duration

func (deadline) DialHook(next redis.DialHook) redis.DialHook { return next }

func (d deadline) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return within(time.Duration(d), next)
}

func (d deadline) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return within(time.Duration(d), next)
}

func within[Commands any](timeout time.Duration, next func(context.Context, Commands) error) func(context.Context, Commands) error {
	return func(ctx context.Context, commands Commands) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return next(ctx, commands)
	}
}
