// Package queue keeps accepted writes in Redis until the origin has them.
//
// Each key has one write, its latest. A flusher claims some writes, saves them,
// and reports. A claim runs out if its flusher goes silent, but nothing can stop
// that flusher's save from landing later, on top of a newer write. So the queue
// remembers every claim until it has reported, and has a key's latest write saved
// again whenever an older one may have landed after it. state.lua has the details.
package queue

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/link"
)

//go:embed *.lua
var lua embed.FS

var script = link.Scripts(lua, "state.lua")

var (
	checkScript = script("policy.lua", "check.lua")
	addScript   = script("policy.lua", "add.lua")
	peekScript  = script("peek.lua")
	beatScript  = script("beat.lua")
	adoptScript = script("adopt.lua")
)

// MaxKeys bounds the keys that wait while the origin is down.
const MaxKeys = 100_000

var (
	// ErrFull means that MaxKeys keys are queued.
	ErrFull = fmt.Errorf("%d writes wait for the origin", MaxKeys)
	// ErrChanged means that a key no longer has the expected version.
	ErrChanged = errors.New("the key has changed")
)

// Queue is one instance's handle on a fleet's queue.
type Queue struct {
	link     *link.Link
	keys     []string
	settings Settings
}

// Settings describe the queue and the instance.
type Settings struct {
	// Prefix begins every Redis key, as LegacyPrefix did in key format v1.
	Prefix, LegacyPrefix string
	// Build names the encoding of this program's values.
	Build string
	// TTL is how long a claim lasts, and a build counts as running, without a sign of life.
	TTL time.Duration
	// Landing is how long after its start a save may take effect.
	Landing time.Duration
}

// New returns a handle. It asks no server.
func New(l *link.Link, s Settings) *Queue {
	const slot = "{queue}"
	q := &Queue{link: l, settings: s}
	for _, name := range []string{"values", "states", "due", "unsaved", "builds", "meta"} {
		q.keys = append(q.keys, s.Prefix+slot+":"+name)
	}
	q.keys = append(q.keys, s.LegacyPrefix+slot, s.LegacyPrefix+slot+":lock")
	return q
}

// Stamp is when a write was accepted, in microseconds. It rises with each write.
type Stamp int64

// Version changes whenever a key may have.
type Version string

// OwnBuild lets Add replace any write but that of another build.
const OwnBuild Version = ""

// LegacyBuild is the Build of a write that was queued in key format v1.
const LegacyBuild = ""

// Write is a queued write.
type Write struct {
	Key   string
	Stamp Stamp
	Build string
	Data  []byte
}

// Check reports why the server must not hold a queue, if it must not.
func (q *Queue) Check(ctx context.Context) error {
	_, err := q.run(ctx, checkScript)
	return err
}

// Peek returns the key's write, or nil if the origin has the latest.
func (q *Queue) Peek(ctx context.Context, key string) (*Write, Version, error) {
	reply, err := q.run(ctx, peekScript, key)
	switch {
	case err != nil:
		return nil, "", err
	case len(reply) == 1:
		return nil, Version(reply[0]), nil
	}
	return &Write{Key: key, Stamp: Stamp(integer(reply[0])), Build: reply[1], Data: []byte(reply[2])}, Version(reply[0]), nil
}

// Add queues a write in place of the key's last.
func (q *Queue) Add(ctx context.Context, key string, data []byte, expected Version) (Stamp, error) {
	reply, err := q.run(ctx, addScript, key, q.settings.Build, data, string(expected), MaxKeys, q.settings.TTL.Milliseconds())
	switch {
	case err != nil:
		return 0, err
	case reply[0] == "changed":
		return 0, ErrChanged
	case reply[0] == "full":
		return 0, ErrFull
	}
	return Stamp(integer(reply[0])), nil
}

// Status is the queue at one moment.
type Status struct {
	// Empty means that a flush has nothing to do.
	Empty bool
	// Hurried changes whenever an instance asks all to flush.
	Hurried int64

	clock        int64
	firstUnsaved Stamp
}

// Awaits reports whether the origin may still lack a write that was accepted up to stamp.
func (s Status) Awaits(stamp Stamp) bool { return s.firstUnsaved != 0 && s.firstUnsaved <= stamp }

// Beat records that this build is running. With hurry it asks every instance to flush now.
func (q *Queue) Beat(ctx context.Context, hurry bool) (Status, error) {
	reply, err := q.run(ctx, beatScript, q.settings.Build, q.settings.TTL.Milliseconds(), hurry)
	if err != nil {
		return Status{}, err
	}
	return Status{clock: integer(reply[0]), Hurried: integer(reply[1]), firstUnsaved: Stamp(integer(reply[2])), Empty: reply[3] == "0"}, nil
}

// adoptLegacy takes over all the writes of key format v1.
func (q *Queue) adoptLegacy(ctx context.Context) error {
	for cursor := "0"; ; {
		reply, err := q.run(ctx, adoptScript, cursor)
		if err != nil || reply[0] == "0" {
			return err
		}
		cursor = reply[0]
	}
}

// run makes one call, and returns the strings of its reply.
func (q *Queue) run(ctx context.Context, script *link.Script, args ...any) ([]string, error) {
	call := link.Call{Keys: q.keys, Args: args}
	if err := q.link.Run(ctx, script, &call); err != nil {
		return nil, err
	}
	parts, several := call.Reply.([]any)
	if !several {
		return []string{call.Text()}, nil
	}
	reply := make([]string, len(parts))
	for i, part := range parts {
		reply[i], _ = part.(string)
	}
	return reply, nil
}

func integer(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // The scripts write only whole numbers.
	return n
}
