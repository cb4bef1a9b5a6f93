package heapsize

import (
	"cmp"
	"math"
	"runtime/metrics"
	"slices"
	"sync"
	"unsafe"
)

// These describe Go's allocator. The tests compare them with the real heap.
const (
	wordSize          = unsafe.Sizeof(uintptr(0))
	tinyBlock         = 16                      // smaller objects without pointers share blocks of this size
	largestHeaderless = 8 * wordSize * wordSize // a larger object with pointers has a header
	headerSize        = 8
	pageSize          = 8192 // an object beyond the size classes takes whole pages
	channelHeader     = 14 * wordSize
	unknownObjectSize = 32 // a closure with a few variables
)

// sizeClasses are the sizes to which the allocator rounds up, in order.
var sizeClasses = sync.OnceValue(func() (classes []uintptr) {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs-by-size:bytes"}}
	metrics.Read(sample)
	// Each bucket of this histogram begins one byte above a size class.
	for _, bound := range sample[0].Value.Float64Histogram().Buckets {
		if bound > 1 && !math.IsInf(bound, 0) {
			classes = append(classes, uintptr(bound)-1)
		}
	}
	return classes
})

// allocated returns the bytes that the allocator sets aside for an object.
func allocated(size uintptr, pointers bool) int64 {
	if size == 0 {
		return 0
	}
	needed := size
	if pointers && size > largestHeaderless {
		needed += headerSize
	}
	classes := sizeClasses()
	if i, _ := slices.BinarySearch(classes, needed); i < len(classes) {
		return int64(classes[i])
	}
	return int64(roundUp(size, pageSize))
}

func roundUp(n, unit uintptr) uintptr { return (n + unit - 1) / unit * unit }

func channelSize(capacity int, elem *layout) int64 {
	return allocated(channelHeader, true) + allocated(uintptr(capacity)*elem.size, elem.pointers)
}

// A span is a range of addresses that the value refers to.
type span struct {
	start, end uintptr
	pointers   bool
}

type spans []span

func (s *spans) add(at unsafe.Pointer, size uintptr, pointers bool) {
	if size == 0 {
		return
	}
	start, end := uintptr(at), uintptr(at)+size
	if size < tinyBlock && !pointers { // it keeps its whole block alive
		start, end = start/tinyBlock*tinyBlock, roundUp(end, tinyBlock)
	}
	*s = append(*s, span{start, end, pointers})
}

// total adds the spans up. Those that overlap are parts of one object, such as
// a string and its substring, or a struct and one of its fields.
func (s spans) total() (bytes int64) {
	slices.SortFunc(s, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for i := 0; i < len(s); {
		whole := s[i]
		for i++; i < len(s) && s[i].start < whole.end; i++ {
			whole.end, whole.pointers = max(whole.end, s[i].end), whole.pointers || s[i].pointers
		}
		bytes += allocated(whole.end-whole.start, whole.pointers)
	}
	return bytes
}
