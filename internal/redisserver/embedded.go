package redisserver

import (
	"fmt"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// Embedded is miniredis on a loopback port, with its TTLs tied to real time.
type Embedded struct {
	server *miniredis.Miniredis
	stop   chan struct{}
}

// StartEmbedded starts one on a free port.
func StartEmbedded() (*Embedded, error) {
	server, err := miniredis.Run()
	if err != nil {
		return nil, fmt.Errorf("start the embedded Redis: %w", err)
	}
	r := &Embedded{server: server, stop: make(chan struct{})}
	go r.runClock()
	return r, nil
}

// Addr is the server's host and port.
func (r *Embedded) Addr() string { return r.server.Addr() }

// Close stops the server.
func (r *Embedded) Close() error {
	r.stop <- struct{}{}
	r.server.Close()
	return nil
}

// runClock moves miniredis's TTLs, which otherwise stand still. Each step scans
// every key, so the steps grow with the number of keys.
func (r *Embedded) runClock() {
	const finest = 5 * time.Millisecond
	for last, step := time.Now(), finest; ; {
		select {
		case <-r.stop:
			return
		case <-time.After(step):
		}
		now := time.Now()
		r.server.FastForward(now.Sub(last))
		last, step = now, min(max(finest, 10*time.Since(now)), 250*time.Millisecond)
	}
}
