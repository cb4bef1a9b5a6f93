package heapsize

import (
	"math/bits"
	"reflect"
	"sync"
	"unsafe"
)

// A Go map is a header and either one group of eight slots, or a directory of
// tables that each have many groups.
const (
	groupSlots     = 8
	groupControl   = 8   // a byte for each slot
	largestInSlot  = 128 // a larger key or element is allocated apart
	mapHeaderSize  = 16 + 4*wordSize
	tableSize      = 16 + 2*wordSize
	syncMapPerItem = 14 * wordSize // an entry of a sync.Map, and its share of the nodes above it
)

// mapHeader and table mirror the first fields of the runtime's own types.
// Nothing else shows how much room a map has: one that was made with a large
// hint, or whose entries were deleted, is far larger than its length suggests.
type mapHeader struct {
	used      uint64
	_         uintptr
	directory unsafe.Pointer
	tables    int // 0 if directory points to a single group
}

type table struct{ used, slots uint16 }

// mirrorsHold is false under a Go release that lays its maps out otherwise.
// Maps are then measured by their length, which is less exact but safe.
var mirrorsHold = func() bool {
	probe := make(map[int]int, 100)
	probe[1], probe[2], probe[3] = 1, 2, 3
	header := (*mapHeader)(reflect.ValueOf(probe).UnsafePointer())
	return header.used == 3 && header.tables == 1 && **(**table)(header.directory) == table{used: 3, slots: 128}
}()

func (w *walk) scanMap(at unsafe.Pointer, r *ref) {
	m := reflect.NewAt(r.typ, unsafe.Pointer(&at)).Elem()
	w.extra += mapSize((*mapHeader)(at), m.Len(), r.key, r.elem)
	if m.Len() == 0 || r.key.flat() && r.elem.flat() {
		return
	}
	key, elem := reflect.New(r.key.typ), reflect.New(r.elem.typ)
	for iter := m.MapRange(); iter.Next(); {
		if !r.key.flat() {
			key.Elem().SetIterKey(iter)
			w.scan(key.UnsafePointer(), r.key)
		}
		if !r.elem.flat() {
			elem.Elem().SetIterValue(iter)
			w.scan(elem.UnsafePointer(), r.elem)
		}
	}
}

// mapSize returns the bytes of a map's own structure.
func mapSize(header *mapHeader, length int, key, elem *layout) int64 {
	bytes := allocated(mapHeaderSize, true)
	slot, align, pointers := uintptr(0), uintptr(1), false
	for _, part := range []*layout{key, elem} {
		size, partAlign := max(part.size, 1), uintptr(part.typ.Align()) // an empty element is padded
		if size > largestInSlot {
			bytes += int64(length) * allocated(size, part.pointers)
			size, partAlign, pointers = wordSize, wordSize, true
		}
		slot, align, pointers = roundUp(slot, partAlign)+size, max(align, partAlign), pointers || part.pointers
	}
	group := groupControl + groupSlots*roundUp(slot, align)

	switch {
	case !mirrorsHold:
		groups := uintptr(1) << bits.Len(uint(max(length-1, 0)/(groupSlots-1)))
		return bytes + allocated(groups*group, pointers)
	case header.directory == nil:
		return bytes
	case header.tables == 0:
		return bytes + allocated(group, pointers)
	}
	bytes += allocated(uintptr(header.tables)*wordSize, true)
	var previous *table
	for _, t := range unsafe.Slice((**table)(header.directory), header.tables) {
		if t != previous { // a table can fill several places in a row
			bytes += allocated(tableSize, true) + allocated(uintptr(t.slots)/groupSlots*group, pointers)
		}
		previous = t
	}
	return bytes
}

func (w *walk) scanSyncMap(m *sync.Map) {
	anyType := reflect.TypeFor[any]()
	m.Range(func(key, value any) bool {
		w.extra += int64(syncMapPerItem)
		w.scanInterface(unsafe.Pointer(&key), anyType)
		w.scanInterface(unsafe.Pointer(&value), anyType)
		return true
	})
}
