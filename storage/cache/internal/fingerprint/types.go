package fingerprint

import (
	"encoding"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
)

// marshalers are the interfaces through which a type chooses its own bytes.
var marshalers = []reflect.Type{
	reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.Unmarshaler](),
	reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler](),
	reflect.TypeFor[encoding.BinaryMarshaler](), reflect.TypeFor[encoding.BinaryUnmarshaler](),
	reflect.TypeFor[gob.GobEncoder](), reflect.TypeFor[gob.GobDecoder](),
}

// stablePackages have types whose private fields change between Go releases
// while their stored form does not. Their names are enough.
var stablePackages = []string{"time", "math/big", "net/netip", "sync"}

// A typeDescriber writes out the whole structure of a type.
type typeDescriber struct {
	out     io.Writer
	numbers map[reflect.Type]int // a type that is met again is written as its number
}

func (d *typeDescriber) describe(t reflect.Type) {
	if number, met := d.numbers[t]; met {
		fmt.Fprintf(d.out, "#%d;", number)
		return
	}
	d.numbers[t] = len(d.numbers)
	fmt.Fprintf(d.out, "%q %q %v(", t.PkgPath(), t.Name(), t.Kind())
	defer fmt.Fprint(d.out, ")")
	if slices.Contains(stablePackages, t.PkgPath()) {
		return
	}
	for _, marshaler := range marshalers {
		fmt.Fprintf(d.out, "%t %t,", t.Implements(marshaler), reflect.PointerTo(t).Implements(marshaler))
	}
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			fmt.Fprintf(d.out, "%q %q %t ", field.Name, field.Tag, field.Anonymous)
			d.describe(field.Type)
		}
	case reflect.Map:
		d.describe(t.Key())
		d.describe(t.Elem())
	case reflect.Array:
		fmt.Fprintf(d.out, "%d ", t.Len())
		d.describe(t.Elem())
	case reflect.Pointer, reflect.Slice:
		d.describe(t.Elem())
	case reflect.Interface, reflect.Func, reflect.Chan:
		fmt.Fprintf(d.out, "%q", t)
	}
}
