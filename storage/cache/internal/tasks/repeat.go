package tasks

import (
	"sync"
	"time"
)

// Repeat calls work after each pause, until stop is called. It needs no
// goroutine while it waits, and most callers stop before the first call.
func Repeat(pause time.Duration, work func()) (stop func()) {
	r := &repeater{pause: pause, work: work}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timer = time.AfterFunc(pause, r.run)
	return r.stop
}

type repeater struct {
	pause time.Duration
	work  func()

	mu      sync.Mutex
	timer   *time.Timer
	stopped bool
}

func (r *repeater) run() {
	r.work()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stopped {
		r.timer.Reset(r.pause)
	}
}

func (r *repeater) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	r.timer.Stop()
}
