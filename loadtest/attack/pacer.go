package attack

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/traffic"
)

// pacer hands a source's requests to Vegeta when they are due, and remembers
// those times. Vegeta measures latency from when it sent a request, which hides
// the delay when the generator is late. We measure from when it was due.
//
// In a closed loop a request is due whenever a client is free to send it.
type pacer struct {
	source   traffic.Source
	workload run.Workload
	began    time.Time
	stop     <-chan struct{}

	mu      sync.Mutex
	ready   []traffic.Request        // due, and not yet taken by a worker
	open    map[uint64]time.Duration // when each unanswered request was due, by Vegeta's sequence number
	sentAll bool
}

// Pace implements vegeta.Pacer. It does the waiting itself, because Vegeta's
// own sleep cannot be interrupted.
func (p *pacer) Pace(_ time.Duration, seq uint64) (wait time.Duration, stop bool) {
	request, ok := p.source.Next()
	if p.workload.Clients > 0 {
		request.Due = time.Since(p.began)
	}
	finished := !ok || request.Due >= p.workload.Duration
	p.mu.Lock()
	if p.sentAll = finished; !finished {
		p.ready, p.open[seq] = append(p.ready, request), request.Due
	}
	p.mu.Unlock()

	if early := request.Due - time.Since(p.began); early > 0 && !finished {
		select {
		case <-time.After(early):
		case <-p.stop:
			return 0, true
		}
	}
	return 0, finished
}

// Rate implements vegeta.Pacer.
func (p *pacer) Rate(time.Duration) float64 { return p.workload.Rate }

// take gives a worker the oldest request that Pace has let through.
func (p *pacer) take() (request traffic.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	request, p.ready = p.ready[0], p.ready[1:]
	return request
}

// answered forgets a request, and returns when it was due.
func (p *pacer) answered(seq uint64, sent time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	due := p.open[seq]
	delete(p.open, seq)
	if p.workload.Clients > 0 {
		due = sent
	}
	return min(due, p.workload.Duration-1)
}

// unanswered returns when each request that has no answer yet was due.
func (p *pacer) unanswered() []time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.open))
}
