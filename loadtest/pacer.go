package loadtest

import (
	"sync"
	"time"
)

// pacer is a vegeta.Pacer that remembers when each request was due. Vegeta
// itself times a request from when it was sent, which hides a late generator.
type pacer struct {
	began    time.Time
	duration time.Duration
	stop     <-chan struct{}
	expect   func(due time.Duration)
	timer    *time.Timer

	mu   sync.Mutex
	rate float64 // 0 in a closed loop
	next float64 // nanoseconds after began
	due  map[uint64]time.Duration
	// finished is set once every planned request has gone out.
	finished bool
}

// Pace does the waiting itself, because Vegeta's own sleep cannot be interrupted.
func (p *pacer) Pace(_ time.Duration, seq uint64) (wait time.Duration, stop bool) {
	p.mu.Lock()
	due, open := time.Duration(p.next+0.5), p.rate > 0
	if open {
		p.next += float64(time.Second) / p.rate
	} else {
		due = time.Since(p.began)
	}
	finished := due >= p.duration
	if p.finished = finished; open && !finished {
		p.due[seq] = due
	}
	p.mu.Unlock()
	if finished || !open {
		return 0, finished
	}

	if early := due - time.Since(p.began); early > 0 {
		p.timer.Reset(early)
		select {
		case <-p.timer.C:
		case <-p.stop:
			return 0, true
		}
	}
	p.expect(due)
	return 0, false
}

// Rate implements vegeta.Pacer.
func (p *pacer) Rate(time.Duration) float64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.rate
}

func (p *pacer) setRate(rate float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rate = rate
}

// takeDue returns when request seq was due; in a closed loop, when it was sent.
func (p *pacer) takeDue(seq uint64, sent time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	due, planned := p.due[seq]
	if !planned {
		return sent
	}
	delete(p.due, seq)
	return due
}

func (p *pacer) sentAll() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.finished
}
