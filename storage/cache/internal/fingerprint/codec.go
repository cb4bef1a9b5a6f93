package fingerprint

import (
	"fmt"
	"io"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"unsafe"
)

// A codecDescriber writes out a codec's type and settings. It leaves out what
// can differ between two processes of one build: addresses, and working state
// such as pools, atomic counters, maps, buffers and helper objects.
type codecDescriber struct {
	out       io.Writer
	ancestors []unsafe.Pointer // the pointers and slices that led here
}

func (d *codecDescriber) describe(v reflect.Value) {
	if !v.IsValid() {
		fmt.Fprint(d.out, "nil;")
		return
	}
	fmt.Fprintf(d.out, "%q(", nameOf(v.Type()))
	defer fmt.Fprint(d.out, ")")
	if isState(v.Type()) {
		return
	}
	v = readable(v)
	if codec, ok := v.Addr().Interface().(interface{ Version() string }); ok {
		fmt.Fprintf(d.out, "version %q ", codec.Version())
	}
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		fmt.Fprint(d.out, v.Bool())
	case kind == reflect.String:
		fmt.Fprintf(d.out, "%q", v.String())
	case v.CanInt():
		fmt.Fprint(d.out, v.Int())
	case v.CanUint() && kind != reflect.Uintptr:
		fmt.Fprint(d.out, v.Uint())
	case v.CanFloat():
		fmt.Fprint(d.out, v.Float())
	case kind == reflect.Func && !v.IsNil():
		fmt.Fprintf(d.out, "%q", runtime.FuncForPC(v.Pointer()).Name())
	case kind == reflect.Interface:
		d.describe(v.Elem())
	case kind == reflect.Struct:
		d.describeFields(v)
	case kind == reflect.Array:
		d.describeElements(v)
	case kind == reflect.Pointer, kind == reflect.Slice:
		d.follow(v)
	}
}

func (d *codecDescriber) describeFields(v reflect.Value) {
	busy := holdsState(v.Type())
	for field, value := range v.Fields() {
		// Beside a lock or a pool, a slice is more likely a buffer than a setting.
		if !busy || value.Kind() != reflect.Slice {
			fmt.Fprintf(d.out, "%q ", field.Name)
			d.describe(value)
		}
	}
}

func (d *codecDescriber) describeElements(v reflect.Value) {
	for i := range v.Len() {
		d.describe(v.Index(i))
	}
}

// follow describes what a pointer or slice refers to. Of a working object that
// is no codec, such as a compressor or a logger, the type alone is a setting.
func (d *codecDescriber) follow(v reflect.Value) {
	if v.IsNil() || slices.Contains(d.ancestors, v.UnsafePointer()) {
		return
	}
	d.ancestors = append(d.ancestors, v.UnsafePointer())
	defer func() { d.ancestors = d.ancestors[:len(d.ancestors)-1] }()
	_, decodes := v.Type().MethodByName("Decode")
	_, encodes := v.Type().MethodByName("Encode")
	_, versioned := v.Type().MethodByName("Version")
	switch {
	case v.Kind() == reflect.Slice:
		d.describeElements(v)
	case encodes && decodes, versioned, isSettings(v.Type().Elem()):
		d.describe(v.Elem())
	}
}

// isState reports whether values of t exist to change while the program runs.
func isState(t reflect.Type) bool {
	return t.Kind() == reflect.Chan || t.PkgPath() == "sync" || strings.HasPrefix(t.PkgPath(), "sync/")
}

func holdsState(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && slices.ContainsFunc(slices.Collect(t.Fields()), func(field reflect.StructField) bool {
		return isState(field.Type) || field.Type.Kind() == reflect.Pointer && isState(field.Type.Elem())
	})
}

// isSettings reports whether t looks like options and not like a working
// object, which has locks, or methods over private fields.
func isSettings(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return true
	}
	isPrivate := func(field reflect.StructField) bool { return !field.IsExported() }
	hasMethods := reflect.PointerTo(t).NumMethod() > 0
	return !holdsState(t) && (!hasMethods || !slices.ContainsFunc(slices.Collect(t.Fields()), isPrivate))
}

// readable returns v in a form that has an address and whose methods can be
// called, even if it is an unexported field.
func readable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
	}
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}
