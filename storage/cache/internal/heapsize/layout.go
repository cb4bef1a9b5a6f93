package heapsize

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// A layout says where the references are in a value of one type.
type layout struct {
	typ      reflect.Type
	size     uintptr
	refs     []ref
	locks    []ref // its sync.Mutex and sync.RWMutex fields
	pointers bool  // whether the collector scans it, which can be so with no refs to follow
	inWord   bool  // whether an interface holds it in place of a pointer to it
}

func (l *layout) flat() bool { return len(l.refs) == 0 }

// A ref is a part of a value that can keep other memory alive.
type ref struct {
	offset    uintptr
	kind      reflect.Kind // reflect.Struct stands for a sync.Map
	typ       reflect.Type
	key, elem *layout
}

// processWide are the types, and the packages of types, that a value points
// to but does not own. Dropping the value would not free them.
var processWide = []string{
	"time.Location", "reflect.rtype", "os.File", "log.Logger", "log/slog.Logger",
	"database/sql.DB", "database/sql.Conn", "database/sql.Tx", "database/sql.Stmt",
	"net/http.Client", "net/http.Transport", "net/http.Server",
	"google.golang.org/protobuf/internal/impl.MessageInfo",
	"context", "runtime", "internal/abi",
}

func isProcessWide(t reflect.Type) bool {
	return slices.Contains(processWide, t.PkgPath()) || slices.Contains(processWide, t.PkgPath()+"."+t.Name())
}

var layouts sync.Map // from reflect.Type to a finished *layout

func layoutOf(t reflect.Type) *layout {
	known, ok := layouts.Load(t)
	if !ok {
		known, _ = layouts.LoadOrStore(t, planner{}.layoutOf(t))
	}
	return known.(*layout)
}

// A planner holds the layouts that it has begun, so that a recursive type ends.
type planner map[reflect.Type]*layout

func (p planner) layoutOf(t reflect.Type) *layout {
	if l, ok := p[t]; ok {
		return l
	}
	l := &layout{typ: t, size: t.Size(), pointers: hasPointers(t)}
	p[t] = l
	p.add(l, t, 0)
	if l.size == wordSize && t.Kind() != reflect.Interface {
		zero := reflect.Zero(t).Interface()
		l.inWord = *dataWord(unsafe.Pointer(&zero)) == nil
	}
	return l
}

// add records the references of a part of l that has type t and lies at offset.
func (p planner) add(l *layout, t reflect.Type, offset uintptr) {
	r := ref{offset: offset, kind: t.Kind(), typ: t}
	switch t.Kind() {
	case reflect.Struct:
		p.addStruct(l, r)
		return
	case reflect.Array:
		if !hasPointers(t) {
			return
		}
		r.elem = p.layoutOf(t.Elem())
	case reflect.Pointer:
		if isProcessWide(t.Elem()) {
			return
		}
		r.elem = p.layoutOf(t.Elem())
	case reflect.Slice, reflect.Chan:
		r.elem = p.layoutOf(t.Elem())
	case reflect.Map:
		r.key, r.elem = p.layoutOf(t.Key()), p.layoutOf(t.Elem())
	case reflect.String, reflect.Interface, reflect.Func, reflect.UnsafePointer:
	default:
		return
	}
	l.refs = append(l.refs, r)
}

func (p planner) addStruct(l *layout, r ref) {
	switch t := r.typ; {
	case t == reflect.TypeFor[sync.Mutex](), t == reflect.TypeFor[sync.RWMutex]():
		l.locks = append(l.locks, r)
	case t == reflect.TypeFor[sync.Map]():
		l.refs = append(l.refs, r)
	case t == reflect.TypeFor[sync.Pool]():
		// The collector empties a pool, so it keeps nothing alive.
	case t.PkgPath() == "sync/atomic" && strings.HasPrefix(t.Name(), "Pointer["):
		// Its one word is an unsafe.Pointer, but its first field, a [0]*T, shows the real type.
		if marker := t.Field(0).Type; marker.Kind() == reflect.Array {
			p.add(l, marker.Elem(), r.offset)
		}
	default:
		for field := range t.Fields() {
			p.add(l, field.Type, r.offset+field.Offset)
		}
	}
}

func hasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return t.Len() > 0 && hasPointers(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if hasPointers(field.Type) {
				return true
			}
		}
		return false
	}
	return t.Kind() > reflect.Complex128 // the kinds up to this one are numbers and bool
}
