// Package fleet starts real server processes over shared backends.
package fleet

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
)

// MaxInstances keeps a fleet's pools within a stock Postgres's 100 connections.
const MaxInstances = 7

const stopTimeout = 5 * time.Second

// Instance is one `stampede serve` process on a free loopback port.
type Instance struct {
	URL     string
	Process *os.Process

	stdin  io.Closer // the child ends when this pipe closes, even if we are killed
	exited chan struct{}
}

// Fleet is several instances.
type Fleet []*Instance

// Start runs count instances of the stampede binary, and returns once all serve.
func Start(ctx context.Context, binary string, backends storage.Addresses, count int, flags ...string) (Fleet, error) {
	if count < 1 || count > MaxInstances {
		return nil, fmt.Errorf("--instances must be between 1 and %d, not %d", MaxInstances, count)
	}
	fleet := make(Fleet, count)
	var starting errgroup.Group
	for i := range fleet {
		starting.Go(func() (err error) {
			fleet[i], err = start(ctx, binary, backends, flags)
			return err
		})
	}
	if err := starting.Wait(); err != nil {
		slices.DeleteFunc(fleet, func(instance *Instance) bool { return instance == nil }).Stop()
		return nil, fmt.Errorf("start an instance: %w", err)
	}
	return fleet, nil
}

var address = regexp.MustCompile(`http://[0-9.:]+`)

func start(ctx context.Context, binary string, backends storage.Addresses, flags []string) (*Instance, error) {
	cmd := exec.Command(binary, append([]string{"serve", "--listen", "127.0.0.1:0", "--child"}, flags...)...)
	// A child must not inherit our STAMPEDE_ variables: its settings come from its flags, or
	// with each run.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "STAMPEDE_") })
	cmd.Env = append(cmd.Env, environ(backends)...)
	var stderr lastWrite
	cmd.Stderr = &stderr
	stdin, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	instance := &Instance{Process: cmd.Process, stdin: stdin, exited: make(chan struct{})}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()

	greeting, _ := bufio.NewReader(output).ReadString('\n')
	go func() {
		_ = cmd.Wait() // a killed instance is no error here
		close(instance.exited)
	}()
	if instance.URL = address.FindString(greeting); instance.URL == "" {
		instance.Stop()
		return nil, cmp.Or(ctx.Err(), errors.New(string(bytes.TrimSpace(stderr))))
	}
	return instance, nil
}

// environ returns the addresses as environment variables for a child. Flags would show
// their passwords to the machine's other users.
func environ(a storage.Addresses) []string {
	return []string{
		"STAMPEDE_REDIS=" + a.Redis, "STAMPEDE_REDIS_MODE=" + cmp.Or(a.RedisMode, string(cache.Standalone)),
		"STAMPEDE_POSTGRES=" + a.Postgres, "STAMPEDE_GUTTER=" + a.Gutter,
		"STAMPEDE_EMBEDDED_REDIS=" + a.EmbeddedRedis, "STAMPEDE_EMBEDDED_DATABASE=" + a.EmbeddedDatabase,
	}
}

// lastWrite is a Writer that keeps only the last thing written, which is how a failed
// child says why.
type lastWrite []byte

func (w *lastWrite) Write(p []byte) (int, error) {
	*w = append((*w)[:0], p...)
	return len(p), nil
}

// Stop lets the instance shut down, and kills it if that takes too long.
func (i *Instance) Stop() {
	_ = i.stdin.Close()
	select {
	case <-i.exited:
	case <-time.After(stopTimeout):
		_ = i.Kill()
	}
}

// Kill ends the instance with no chance to clean up.
func (i *Instance) Kill() error {
	err := i.Process.Kill()
	<-i.exited
	return err
}

// URLs are the instances' base URLs.
func (f Fleet) URLs() (urls []string) {
	for _, instance := range f {
		urls = append(urls, instance.URL)
	}
	return urls
}

// Stop stops every instance.
func (f Fleet) Stop() {
	var stopping sync.WaitGroup
	for _, instance := range f {
		stopping.Go(instance.Stop)
	}
	stopping.Wait()
}
