package link

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// maxTripBytes keeps a trip of large values well within a command's timeout.
const maxTripBytes = 4 << 20

// eval is one run of a script, for one or more calls.
type eval struct {
	script *Script
	calls  []*Call
	cmd    *redis.Cmd
}

// send answers a batch of calls, in one round trip unless the batch is huge.
func (s *shard) send(ctx context.Context, calls []*Call) {
	distinct, repeats := withoutRepeats(calls)
	for len(distinct) > 0 {
		n := fitting(distinct)
		s.trip(ctx, distinct[:n])
		distinct = distinct[n:]
	}
	for _, r := range repeats {
		r.call.Reply, r.call.Server, r.call.err, r.call.Repeated = r.of.Reply, r.of.Server, r.of.err, true
	}
}

type repeat struct{ call, of *Call }

// withoutRepeats sets aside the calls that can share the reply to another.
func withoutRepeats(calls []*Call) (distinct []*Call, repeats []repeat) {
	if len(calls) == 1 || !slices.ContainsFunc(calls, func(c *Call) bool { return c.script.Idempotent }) {
		return calls, nil
	}
	byKey := map[string]*Call{}
	for _, call := range calls {
		if first := byKey[call.Keys[0]]; first != nil && first.script == call.script {
			repeats = append(repeats, repeat{call, first})
			continue
		}
		if call.script.Idempotent {
			byKey[call.Keys[0]] = call
		}
		distinct = append(distinct, call)
	}
	return distinct, repeats
}

// fitting is how many of the calls go into the next trip.
func fitting(calls []*Call) (n int) {
	for size := 0; n < min(len(calls), 2*maxCalls) && size < maxTripBytes; n++ {
		for _, arg := range calls[n].Args {
			if data, ok := arg.([]byte); ok {
				size += len(data)
			}
		}
	}
	return n
}

func (s *shard) trip(ctx context.Context, calls []*Call) {
	severalSlots := s.severalSlots.Load()
	evals := group(calls, severalSlots)
	s.execute(ctx, evals, false)

	// Redis runs nothing of a script that it lacks or whose keys it refuses, so
	// those calls can be sent again.
	var unknown []*eval
	for _, e := range evals {
		switch err := e.cmd.Err(); {
		case redis.HasErrorPrefix(err, "NOSCRIPT"):
			unknown = append(unknown, e)
		case redis.HasErrorPrefix(err, "CROSSSLOT") && severalSlots:
			s.severalSlots.Store(false) // The client takes a Cluster node for a standalone server.
			s.trip(ctx, e.calls)
		default:
			s.deliver(e)
		}
	}
	if len(unknown) > 0 {
		s.execute(ctx, unknown, true)
		for _, e := range unknown {
			s.deliver(e)
		}
	}
}

// group puts the calls of one script together: all of them where the server allows
// that, and otherwise those for the same key.
func group(calls []*Call, severalSlots bool) (evals []*eval) {
	type kind struct {
		script *Script
		key    string
	}
	byKind := map[kind]*eval{}
	for _, call := range calls {
		k := kind{script: call.script}
		if !severalSlots {
			k.key = call.Keys[0]
		}
		e := byKind[k]
		if e == nil {
			e = &eval{script: call.script}
			byKind[k], evals = e, append(evals, e)
		}
		e.calls = append(e.calls, call)
	}
	return evals
}

// execute sends the evals. Each command keeps its own error.
func (s *shard) execute(ctx context.Context, evals []*eval, withSource bool) {
	trusted, history := s.trustedServer()
	for _, e := range evals {
		e.cmd = e.command(ctx, trusted, history, withSource)
	}
	client := ClientFor(s.link.client, evals[0].calls[0].Keys[0])
	if len(evals) == 1 {
		if err := client.Process(ctx, SentOnce{evals[0].cmd}); err != nil {
			evals[0].cmd.SetErr(err)
		}
		return
	}
	pipe := client.Pipeline()
	for _, e := range evals {
		_ = pipe.Process(ctx, SentOnce{e.cmd}) // This only queues it.
	}
	_, _ = pipe.Exec(ctx)
}

func (e *eval) command(ctx context.Context, trusted, history string, withSource bool) *redis.Cmd {
	withArgs := e.calls
	if haveSameArgs(e.calls) {
		withArgs = e.calls[:1]
	}
	keys, argsEach := len(e.calls[0].Keys)*len(e.calls), len(e.calls[0].Args)
	words := append(make([]any, 0, 8+keys+argsEach*len(withArgs)), "evalsha", e.script.hash, keys)
	if withSource {
		words[0], words[1] = "eval", e.script.source
	}
	for _, call := range e.calls {
		for i := range call.Keys {
			words = append(words, &call.Keys[i]) // A pointer goes into an interface with no allocation.
		}
	}
	words[3] = e.calls[0].Keys[0] // Sharded clients route by this word, and expect a plain string.
	words = append(words, trusted, history, Nonce(), len(e.calls), argsEach)
	for _, call := range withArgs {
		words = append(words, call.Args...)
	}
	cmd := redis.NewCmd(ctx, words...)
	cmd.SetFirstKeyPos(3)
	return cmd
}

// haveSameArgs reports whether the arguments need be sent only once. A []byte always counts as different.
func haveSameArgs(calls []*Call) bool {
	same := func(a, b any) bool {
		_, isBytes := a.([]byte)
		return !isBytes && a == b
	}
	return !slices.ContainsFunc(calls[1:], func(c *Call) bool { return !slices.EqualFunc(c.Args, calls[0].Args, same) })
}

// deliver hands each call its part of the reply that server.lua's `each` made.
func (s *shard) deliver(e *eval) {
	const header = 4
	replies, err := e.cmd.Slice()
	if err == nil && len(replies) != header+len(e.calls) {
		err = errors.New("a script gave too few replies")
	}
	if err != nil {
		for _, call := range e.calls {
			call.err = Explain(err)
		}
		return
	}
	server := Server{Settling: replies[1] == int64(1)}
	server.Name, _ = replies[0].(string)
	server.Millis, _ = replies[2].(int64)
	server.history, _ = replies[3].(string)
	s.saw(server)
	for i, call := range e.calls {
		call.Reply, call.Server = replies[header+i], server
		if failure, failed := strings.CutPrefix(call.Text(), "!"); failed {
			call.err = errors.New(failure)
		}
	}
}

// Nonce returns letters and digits that no other call will return.
func Nonce() string { return strconv.FormatUint(rand.Uint64(), 36) }

// SentOnce is a command that go-redis does not retry.
type SentOnce struct{ redis.Cmder }

// NoRetry implements redis.Cmder.
func (SentOnce) NoRetry() bool { return true }
