package heapsize

import (
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"
)

// An object is count values of one layout, side by side in memory.
type object struct {
	at     unsafe.Pointer
	layout *layout
	count  int
}

// A walk measures one value. It keeps a list of the objects that it has yet to
// read, and does not recurse into them, so a long list cannot exhaust the stack.
type walk struct {
	pending []task
	seen    map[object]struct{}
	spans   spans
	extra   int64 // bytes whose addresses are not known, such as the tables of maps
	held    []sync.Locker
}

type task struct {
	object
	mapRef   *ref // set if the object is a map
	lockable bool // false for a copy in an interface, which may be in read-only memory
}

func (w *walk) measure(root unsafe.Pointer, l *layout) int64 {
	defer w.unlock()
	w.scan(root, l)
	for len(w.pending) > 0 {
		last := len(w.pending) - 1
		next := w.pending[last]
		w.pending[last], w.pending = task{}, w.pending[:last]
		if next.mapRef != nil {
			w.scanMap(next.at, next.mapRef)
			continue
		}
		for i := range next.count {
			at := unsafe.Add(next.at, uintptr(i)*next.layout.size)
			if !next.lockable || w.lock(at, next.layout) {
				w.scan(at, next.layout)
			}
		}
	}
	return w.extra + w.spans.total()
}

// reset empties the walk, and reports whether it is small enough to keep for reuse.
func (w *walk) reset() bool {
	const maxKept = 1 << 14
	small := len(w.seen) < maxKept && len(w.spans) < maxKept
	if len(w.seen) > 64 { // clearing a map costs as much as it once held
		w.seen = map[object]struct{}{}
	}
	clear(w.seen)
	w.spans, w.extra = w.spans[:0], 0
	return small
}

// scan notes everything that the value at base refers to directly.
func (w *walk) scan(base unsafe.Pointer, l *layout) {
	for i := range l.refs {
		r := &l.refs[i]
		switch at := unsafe.Add(base, r.offset); r.kind {
		case reflect.String:
			s := *(*string)(at)
			w.spans.add(unsafe.Pointer(unsafe.StringData(s)), uintptr(len(s)), false)
		case reflect.Pointer:
			w.reach(object{loadPointer(at), r.elem, 1}, true)
		case reflect.Slice:
			// The elements between the length and the capacity are alive too.
			header := *(*[]struct{})(at)
			w.reach(object{unsafe.Pointer(unsafe.SliceData(header)), r.elem, cap(header)}, true)
		case reflect.Array:
			for j := range r.typ.Len() {
				w.scan(unsafe.Add(at, uintptr(j)*r.elem.size), r.elem)
			}
		case reflect.Interface:
			w.scanInterface(at, r.typ)
		case reflect.Map:
			if m := (object{at: loadPointer(at)}); w.firstVisit(m) {
				w.pending = append(w.pending, task{object: m, mapRef: r})
			}
		case reflect.Chan:
			if w.firstVisit(object{at: loadPointer(at)}) {
				w.extra += channelSize(reflect.NewAt(r.typ, at).Elem().Cap(), r.elem)
			}
		case reflect.Struct:
			w.scanSyncMap((*sync.Map)(at))
		default: // a func or an unsafe.Pointer refers to an object of unknown size
			if w.firstVisit(object{at: loadPointer(at)}) {
				w.extra += unknownObjectSize
			}
		}
	}
}

func (w *walk) scanInterface(at unsafe.Pointer, t reflect.Type) {
	inside := reflect.NewAt(t, at).Elem().Elem()
	if !inside.IsValid() {
		return
	}
	if l := layoutOf(inside.Type()); l.inWord {
		w.scan(unsafe.Pointer(dataWord(at)), l)
	} else {
		w.reach(object{*dataWord(at), l, 1}, false)
	}
}

// reach counts an object, and queues it if it can refer to others.
func (w *walk) reach(o object, lockable bool) {
	if o.at == nil || o.count == 0 || !o.layout.flat() && !w.firstVisit(o) {
		return
	}
	w.spans.add(o.at, uintptr(o.count)*o.layout.size, o.layout.pointers)
	if !o.layout.flat() {
		w.pending = append(w.pending, task{object: o, lockable: lockable})
	}
}

func (w *walk) firstVisit(o object) bool {
	if o.at == nil {
		return false
	}
	before := len(w.seen)
	w.seen[o] = struct{}{}
	return len(w.seen) > before
}

// lock takes the mutexes of the value at base until the walk ends, and reports
// whether it got them all. To read a map while its owner writes to it would
// end the process. It never waits, so it cannot deadlock.
func (w *walk) lock(base unsafe.Pointer, l *layout) bool {
	for _, r := range l.locks {
		key := object{at: unsafe.Add(base, r.offset), count: -1}
		if _, ours := w.seen[key]; ours {
			continue
		}
		switch mutex := reflect.NewAt(r.typ, key.at).Interface().(type) {
		case *sync.Mutex:
			if !mutex.TryLock() {
				return false
			}
			w.held = append(w.held, mutex)
		case *sync.RWMutex:
			if !mutex.TryRLock() {
				return false
			}
			w.held = append(w.held, mutex.RLocker())
		}
		w.seen[key] = struct{}{}
	}
	return true
}

func (w *walk) unlock() {
	for _, mutex := range w.held {
		mutex.Unlock()
	}
	w.held = nil
}

// loadPointer reads atomically, because the word may be an atomic.Pointer.
func loadPointer(at unsafe.Pointer) unsafe.Pointer { return atomic.LoadPointer((*unsafe.Pointer)(at)) }

// dataWord returns the second word of the interface value at the given address.
func dataWord(at unsafe.Pointer) *unsafe.Pointer { return &(*[2]unsafe.Pointer)(at)[1] }
