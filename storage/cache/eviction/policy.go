// Package eviction decides which values stay in a memory of limited size. It
// holds no values itself, so a log can be run through it to predict a hit ratio.
//
// The policy is S3-FIFO (Yang and others, SOSP 2023), with queues whose sizes
// adapt as those of ARC do (Megiddo and Modha, FAST 2003):
//
//   - A new value joins the trial queue. If it reaches the front unread, it is
//     evicted. So values that are read only once push out nothing that is popular.
//   - A value that was read moves on to the main queue. There each of its reads
//     buys it one more pass, up to a limit.
//   - Evicted keys are remembered for a while, as ghosts. One that comes back
//     skips the trial. If it had only just left, the queue that evicted it was too
//     short, and grows at the other's cost.
//
// A read moves nothing and takes no lock. It only raises a counter.
package eviction

import "sync/atomic"

const (
	// maxReads is the most passes that a value can save up.
	maxReads = 7
	// maxSpared bounds the work of one eviction. Without it, readers on many cores
	// could buy passes faster than they are used up.
	maxSpared = 1000

	// The trial queue's share of the room, in percent.
	firstTrialShare, leastTrialShare, mostTrialShare = 10, 5, 90
)

// Entry is one value's place in a Policy. Its owner sets the exported fields
// before it adds the entry, and adds it only once.
type Entry[K comparable] struct {
	next, previous *Entry[K]
	queue          *queue[K] // nil unless a policy holds the entry
	// Hash is a well-mixed hash of Key.
	Hash   uint32
	Weight uint32
	Key    K
	reads  atomic.Uint32
}

// Read counts a hit. It is safe to call at any time, from any goroutine.
func (e *Entry[K]) Read() {
	if e.reads.Load() < maxReads { // A hot entry is not written to, so the cores can share it.
		e.reads.Add(1)
	}
}

// Policy keeps the total weight of its entries within a limit. It is not safe for concurrent use.
type Policy[K comparable] struct {
	limit, trialTarget int64
	trial, main        queue[K]
	ghosts             ghosts
	evicted            func(*Entry[K])
}

// New returns an empty policy, which passes each entry that it evicts to evicted.
func New[K comparable](limit int64, evicted func(*Entry[K])) *Policy[K] {
	p := &Policy[K]{limit: limit, evicted: evicted}
	p.trialTarget = p.share(firstTrialShare)
	return p
}

// Len is how many entries the policy holds.
func (p *Policy[K]) Len() int { return p.trial.length + p.main.length }

// Weight is their total weight.
func (p *Policy[K]) Weight() int64 { return p.trial.weight + p.main.weight }

// Add makes room for an entry whose key the policy does not hold. An entry that
// could never fit is evicted at once, and no other for its sake.
func (p *Policy[K]) Add(e *Entry[K]) {
	into := &p.trial
	if ghost, found := p.ghosts.take(e.Hash); found && ghost.age < p.Len() {
		into = &p.main
		if ghost.age <= p.Len()/10 {
			p.favour(ghost.from, int64(e.Weight))
		}
	}
	p.admit(e, into)
}

// Replace gives a new value the standing that the old value of its key has earned.
func (p *Policy[K]) Replace(old, e *Entry[K]) {
	into := old.queue
	into.remove(old)
	e.reads.Store(old.reads.Load())
	p.admit(e, into)
}

// Remove forgets an entry that the policy holds.
func (p *Policy[K]) Remove(e *Entry[K]) { e.queue.remove(e) }

func (p *Policy[K]) admit(e *Entry[K], into *queue[K]) {
	if int64(e.Weight) > p.limit {
		p.evicted(e)
		return
	}
	for p.Weight()+int64(e.Weight) > p.limit {
		p.evictOne()
	}
	into.push(e)
}

func (p *Policy[K]) evictOne() {
	for spared := 0; ; spared++ {
		from, name := &p.main, mainQueue
		if p.main.length == 0 || (p.trial.length > 0 && p.trial.weight >= p.trialTarget) {
			from, name = &p.trial, trialQueue
		}
		e := from.front
		from.remove(e)
		reads := e.reads.Load()
		if reads == 0 || spared == maxSpared {
			p.ghosts.add(e.Hash, name, p.Len()+1)
			p.evicted(e)
			return
		}
		if name == trialQueue {
			reads = 1 // The reads that got it through the trial buy nothing more.
		}
		e.reads.Store(reads - 1)
		p.main.push(e)
	}
}

// favour gives a queue more of the room.
func (p *Policy[K]) favour(name queueName, weight int64) {
	if name == mainQueue {
		weight = -weight
	}
	p.trialTarget = min(max(p.trialTarget+weight, p.share(leastTrialShare)), p.share(mostTrialShare))
}

func (p *Policy[K]) share(percent int64) int64 {
	return int64(float64(p.limit) * float64(percent) / 100)
}
