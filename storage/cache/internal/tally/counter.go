// Package tally counts reads, cheaply enough to do so on every hit.
package tally

import (
	"sync/atomic"
	_ "unsafe" // for go:linkname
)

const (
	stripes    = 64
	sampleBits = 5
	// SampleEvery is how many counts there are for each one that is sampled.
	SampleEvery = 1 << sampleBits
	// golden is 2^64 divided by the golden ratio. Multiplying by it spreads any
	// regular sequence evenly.
	golden = 0x9e3779b97f4a7c15
)

// Counter is a number that many goroutines can raise at once. Each of the
// scheduler's processors has a stripe of its own, as in sync.Pool, and so needs
// no atomic instruction. One would add a seventh to the time of a hit.
type Counter struct {
	own [stripes]struct {
		// Each count has a line of the CPU's cache to itself. The padding comes
		// first because every processor reads the Counter's first byte, to check for nil.
		_     [120]byte
		count uint64
	}
	// shared is for the processors beyond those.
	shared [stripes]atomic.Uint64
}

// The runtime promises to keep these two for the packages that use them
// (go.dev/issue/67401). Between them the goroutine stays on its processor.

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

// Add raises the counter by n, and returns a ticket for Sampled.
//
//go:norace
func (c *Counter) Add(n uint64) (ticket uint64) {
	processor := uint64(procPin())
	if processor < stripes {
		c.own[processor].count += n
		ticket = c.own[processor].count
	} else {
		ticket = c.shared[processor%stripes].Add(n)
	}
	procUnpin()
	return ticket + processor
}

// Sampled is true for one in SampleEvery consecutive tickets, in no fixed
// rhythm, so a loop over some keys does not always sample the same ones.
func Sampled(ticket uint64) bool { return ticket*golden>>(64-sampleBits) == 0 }

// Total is the counter's value. It may lack what is being added at that moment.
//
//go:norace
func (c *Counter) Total() (total int64) {
	for i := range stripes {
		total += int64(c.own[i].count + c.shared[i].Load())
	}
	return total
}
