// Package heapsize measures the heap that a value keeps alive.
//
// It follows every pointer that the value's type shows, exported or not, and
// counts each object once, at the size that the allocator gave it. Three
// things are hidden from any Go program, and so are not counted: the variables
// that a func captured, what the elements waiting in a channel point to, and
// the rest of a larger buffer from which a string or slice was cut.
package heapsize

import (
	"reflect"
	"sync"
	"unsafe"
)

// For returns a function that gives the heap bytes reachable from a V. The
// bytes of the V itself, unsafe.Sizeof(V), belong to whatever holds it and are
// not included. The function is safe for concurrent use.
//
// The value is read, so nothing may change it meanwhile. The exception is a
// struct behind a pointer that holds its own mutex: it is read under that
// mutex, or counted without its contents if the mutex is taken.
func For[V any]() func(V) int64 {
	root := layoutOf(reflect.TypeFor[V]())
	if root.flat() {
		return func(V) int64 { return 0 }
	}
	return func(value V) int64 {
		w := walks.Get().(*walk)
		size := w.measure(unsafe.Pointer(&value), root)
		if w.reset() {
			walks.Put(w)
		}
		return size
	}
}

var walks = sync.Pool{New: func() any { return &walk{seen: map[object]struct{}{}} }}
