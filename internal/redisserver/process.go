// Package redisserver starts throwaway Redis servers on loopback, real or embedded.
package redisserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/stampede/stampede/internal/folder"
)

// Program is looked up in PATH.
const Program = "redis-server"

// Server is a throwaway redis-server on a free loopback port. Being ours, it may
// be flushed, paused and killed.
type Server struct {
	Addr string
	// Dir holds its configuration and any snapshot.
	Dir string

	flags  []string
	remove func() error
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts a server with the given extra lines of configuration, in
// which $PORT stands for its port. With "sentinel" lines it is a Sentinel.
func Start(ctx context.Context, config ...string) (*Server, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	dir, remove, err := folder.Scratch()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir, "redis.conf")
	r := &Server{Addr: net.JoinHostPort("127.0.0.1", strconv.Itoa(port)), Dir: dir, flags: []string{file}, remove: remove}
	text := strings.Join(append([]string{"bind 127.0.0.1", "port $PORT", `save ""`, "dir " + strconv.Quote(dir)}, config...), "\n")
	if strings.Contains(text, "\nsentinel ") {
		r.flags = append(r.flags, "--sentinel")
	}
	err = os.WriteFile(file, []byte(strings.ReplaceAll(text, "$PORT", strconv.Itoa(port))+"\n"), 0o600)
	if err == nil {
		err = r.Restart(ctx)
	}
	if err != nil {
		r.Close()
		return nil, fmt.Errorf("start %s: %w", Program, err)
	}
	return r, nil
}

// Restart kills the server if it runs, and starts it on the same port. It
// comes back with the last snapshot in Dir, or else empty.
func (r *Server) Restart(ctx context.Context) error {
	r.Kill()
	cmd, exited := exec.Command(Program, r.flags...), make(chan struct{})
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.SysProcAttr = endsWithParent()
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // The server must not outlive this thread, nor this thread end before it.
		defer close(exited)
		started <- cmd.Start()
		_ = cmd.Wait() // it is meant to be killed
	}()
	if err := <-started; err != nil {
		return err
	}
	r.cmd, r.exited = cmd, exited
	for {
		if conn, err := net.Dial("tcp", r.Addr); err == nil {
			return conn.Close()
		}
		select {
		case <-exited:
			return errors.New(lastLine(output.String()))
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// lastLine is where a server that could not start says why.
func lastLine(output string) string {
	output = strings.TrimSpace(output)
	return output[strings.LastIndexByte(output, '\n')+1:]
}

// Kill ends the server with no chance to save.
func (r *Server) Kill() {
	if r.cmd != nil {
		_ = r.cmd.Process.Kill() // it may have ended already
		<-r.exited
	}
}

// Close kills the server and deletes its files.
func (r *Server) Close() {
	r.Kill()
	_ = r.remove() // What stays is swept later.
}

// FreePort returns a loopback port that was free a moment ago.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
