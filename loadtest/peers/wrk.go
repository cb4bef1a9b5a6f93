package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
)

var wrkFailure = regexp.MustCompile(`(Non-2xx|Socket errors|unable to).*`)

// wrk loads a site and returns its answers per second. The server counts them,
// from when every connection is up: wrk's own rate includes connecting, which in
// a short round would make all arms look alike.
func wrk(ctx context.Context, s *site, connections int, length time.Duration) (rate float64, err error) {
	runtime.GC() // An arm must not pay for collecting the garbage of the one before.
	threads := min(connections, max(runtime.NumCPU()/2, 1))
	connections -= connections % threads // as wrk does
	limit := fmt.Sprint(int((length + patience).Seconds()))
	cmd := exec.CommandContext(ctx, "wrk", "-t", fmt.Sprint(threads), "-c", fmt.Sprint(connections), "-d", limit, "--timeout", limit, s.url)
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	rate, err = s.rate(ctx, connections, length)
	_ = cmd.Process.Signal(os.Interrupt) // it then prints its report; Wait tells of any failure
	err = cmp.Or(err, cmd.Wait())
	if failure := wrkFailure.Find(output.Bytes()); failure != nil {
		err = fmt.Errorf("wrk: %s", failure)
	}
	if err != nil {
		return 0, fmt.Errorf("%s at %s: %w", s.name, count(connections, "connection"), err)
	}
	// A slow arm's backlog must not run into the next arm's round.
	return rate, await(ctx, "wrk's connections to close", func() bool { return s.connections.Load() == 0 })
}

func (s *site) rate(ctx context.Context, connections int, length time.Duration) (float64, error) {
	// A connection's first answers are slower: its stack and buffers still grow.
	warm := s.answers.Load() + 2*int64(connections)
	err := await(ctx, "wrk to connect (see ulimit -n)", func() bool {
		return s.connections.Load() >= int64(connections) && s.answers.Load() >= warm
	})
	if err != nil {
		return 0, err
	}
	began, before := time.Now(), s.answers.Load()
	err = attack.Sleep(ctx, length)
	return float64(s.answers.Load()-before) / time.Since(began).Seconds(), err
}
