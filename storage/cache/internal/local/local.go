// Package local keeps items in this process's memory, within a bound in bytes.
package local

import (
	"math"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/stampede/stampede/storage/cache/eviction"
)

// Item is a value under a key.
type Item[T any] struct {
	header // It must come first: see Memory.
	Value  T
}

// header is the part of an item that does not depend on its type.
type header struct {
	eviction.Entry[string]
	dropped atomic.Bool
}

// NewItem prepares an item whose value, once set, will keep extraBytes of the heap alive.
func NewItem[T any](key string, extraBytes int64) *Item[T] {
	item := new(Item[T])
	item.Key = strings.Clone(key) // The caller's string could be part of a whole request.
	item.Weight = uint32(min(int64(unsafe.Sizeof(*item))+mapOverhead+int64(len(key))+extraBytes, math.MaxUint32))
	return item
}

// Memory holds items of one type.
//
// Its table knows an item only by the header with which it begins. A generic
// table would have its map compiled again for each type of value, in every package
// that uses a cache.
type Memory[T any] struct{ *table }

// New returns an empty memory of at most maxBytes.
func New[T any](maxBytes int64) *Memory[T] { return &Memory[T]{newTable(maxBytes)} }

// Get returns the item under key, or nil.
func (m *Memory[T]) Get(key string) *Item[T] {
	return (*Item[T])(unsafe.Pointer(m.get(key))) // Only Set adds headers, and each begins an Item[T].
}

// Set adds item, or replaces the one with its key.
func (m *Memory[T]) Set(item *Item[T]) { m.set(&item.header) }
