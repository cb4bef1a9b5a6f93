package link

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/storage/cache/masters"
)

//go:embed server.lua
var serverLua string

// Script is a Lua script that handles many calls at a time. It is never sent
// twice, since the client cannot know whether a lost attempt ran.
type Script struct {
	source, hash string
	// Urgent calls travel apart from the others, so large values do not delay them.
	Urgent bool
	// Idempotent means that calls in one batch with the same first key can share one reply.
	Idempotent bool
}

// newScript joins parts of Lua, the last of which returns what `each` does.
// server.lua says what they can use. A reply must not be a string that starts with "!".
func newScript(parts ...string) *Script {
	source := serverLua + strings.Join(parts, "\n")
	return &Script{source: source, hash: redis.NewScript(source).Hash()}
}

// Scripts returns a function that makes a script of embedded Lua files: the shared
// one, and then those that it is given. It panics if one is missing.
func Scripts(files embed.FS, shared string) func(names ...string) *Script {
	return func(names ...string) *Script {
		var parts []string
		for _, name := range append([]string{shared}, names...) {
			part, err := files.ReadFile(name)
			if err != nil {
				panic(err)
			}
			parts = append(parts, string(part))
		}
		return newScript(parts...)
	}
}

// Call is one call of a script's handler. All its keys must share a cluster slot.
type Call struct {
	Keys []string
	Args []any

	// Reply is a string, an int64 or a slice of those.
	Reply any
	// Repeated means that Reply was made for another call in the batch.
	Repeated bool
	Server   Server

	script *Script
	err    error
}

// Server describes the server that answered a call.
type Server struct {
	// Name changes whenever the server's data may have gone back in time.
	Name string
	// Settling means that it has just replaced another server.
	Settling bool
	// Millis is its clock.
	Millis int64

	history string
}

// Text is the reply if that is a string.
func (c *Call) Text() string {
	text, _ := c.Reply.(string)
	return text
}

// ErrUnsuitable means that the server is reachable but cannot run the scripts safely.
var ErrUnsuitable = errors.New("this Redis cannot be used")

// maxCalls keeps one script from blocking Redis for more than a few milliseconds.
const maxCalls = 1000

// Run makes the calls, in batches with those of other goroutines. It returns
// the first error, after which the caller must not touch the calls.
func (l *Link) Run(ctx context.Context, script *Script, calls ...*Call) error {
	if len(calls) == 1 {
		s, err := l.shardOf(ctx, calls[0].Keys[0])
		if err != nil {
			return err
		}
		return s.run(ctx, script, calls)
	}
	byShard := map[*shard][]*Call{}
	for _, call := range calls {
		s, err := l.shardOf(ctx, call.Keys[0])
		if err != nil {
			return err
		}
		byShard[s] = append(byShard[s], call)
	}
	var shards errgroup.Group
	for s, calls := range byShard {
		shards.Go(func() error {
			trips, failed := errgroup.WithContext(context.Background())
			trips.SetLimit(2) // One is being prepared while the server works on the other.
			for some := range slices.Chunk(calls, maxCalls) {
				trips.Go(func() error {
					if failed.Err() != nil {
						return nil // Wait returns the error of the trip that failed.
					}
					return s.run(ctx, script, some)
				})
			}
			return trips.Wait()
		})
	}
	return shards.Wait()
}

// Check reports why some server cannot run the scripts, if one cannot.
func (l *Link) Check(ctx context.Context) error {
	return masters.Each(ctx, l.client, func(ctx context.Context, server redis.UniversalClient) error {
		return Explain(server.Eval(ctx, serverLua+"return 0", nil, "", "", "", 0, 0).Err())
	})
}

// Explain marks the errors that will not go away by themselves.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	if _, reason, found := strings.Cut(err.Error(), "UNSUITABLE "); found {
		return fmt.Errorf("%w: %s", ErrUnsuitable, reason)
	}
	if redis.HasErrorPrefix(err, "NOPERM") || redis.HasErrorPrefix(err, "unknown command") {
		return fmt.Errorf("%w: %w", ErrUnsuitable, err)
	}
	return err
}
