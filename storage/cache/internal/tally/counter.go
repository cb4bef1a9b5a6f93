// Package tally counts reads, cheaply enough to do so on every hit.
package tally

import (
	"sync/atomic"
	"unsafe"
)

const (
	stripeBits = 6
	sampleBits = 5
	// SampleEvery is how many counts there are for each one that is sampled.
	SampleEvery = 1 << sampleBits
	// golden is 2^64 divided by the golden ratio. Multiplying by it spreads any
	// regular sequence evenly.
	golden = 0x9e3779b97f4a7c15
)

// Counter is a number that many goroutines can raise without contending for
// one line of the CPU's cache.
type Counter struct {
	stripes [1 << stripeBits]struct {
		count atomic.Uint64
		_     [56]byte
	}
}

// Add raises the counter by n, and returns a ticket for Sampled.
func (c *Counter) Add(n uint64) (ticket uint64) {
	// Each goroutine has its own stack, so the address of a local variable tells them apart.
	var onStack byte
	stripe := uint64(uintptr(unsafe.Pointer(&onStack))>>11) * golden >> (64 - stripeBits)
	return c.stripes[stripe].count.Add(n) + stripe
}

// Sampled is true for one in SampleEvery consecutive tickets, in no fixed
// rhythm, so a loop over some keys does not always sample the same ones.
func Sampled(ticket uint64) bool { return ticket*golden>>(64-sampleBits) == 0 }

// Total is the counter's value.
func (c *Counter) Total() (total int64) {
	for i := range c.stripes {
		total += int64(c.stripes[i].count.Load())
	}
	return total
}
