package exactjson

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"strconv"
	"sync"
)

// A writer appends the JSON of one type's values. The value is always
// addressable, so a marshaler with a pointer receiver works everywhere.
type writer func(*output, reflect.Value) *fault

type plan struct {
	write writer
	err   error
}

var plans sync.Map // from reflect.Type to plan

// planOf examines a type once, and returns its writer or its fault.
func planOf(t reflect.Type) (writer, error) {
	known, ok := plans.Load(t)
	if !ok {
		write, f := planner{}.writerOf(t)
		p := plan{write: write}
		if f != nil {
			p.err = f.in(t)
		}
		known, _ = plans.LoadOrStore(t, p)
	}
	return known.(plan).write, known.(plan).err
}

// A planner holds the writers of the types that it has met.
type planner map[reflect.Type]writer

func (p planner) writerOf(t reflect.Type) (write writer, f *fault) {
	if known, ok := p[t]; ok {
		return known, nil
	}
	// A recursive type meets itself before its writer exists, and gets this one.
	p[t] = func(out *output, v reflect.Value) *fault { return write(out, v) }
	switch {
	case marshals(t):
		write, f = marshalerWriter(t)
	case unmarshals(t):
		write, f = p.kindWriter(t)
		write, f = readingBack(write), cmp.Or(checkPromotion(t, "UnmarshalJSON", "UnmarshalText"), f)
	default:
		write, f = p.kindWriter(t)
	}
	p[t] = write
	return write, f
}

func (p planner) kindWriter(t reflect.Type) (writer, *fault) {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[json.Number]():
		return func(out *output, v reflect.Value) *fault { return out.number(v.String()) }, nil
	case t.Kind() == reflect.String:
		return func(out *output, v reflect.Value) *fault { return out.string(v.String()) }, nil
	case t.Kind() == reflect.Bool:
		return func(out *output, v reflect.Value) *fault {
			out.data = strconv.AppendBool(out.data, v.Bool())
			return nil
		}, nil
	case zero.CanInt(), zero.CanUint():
		return func(out *output, v reflect.Value) *fault {
			out.data = appendInteger(out.data, v)
			return nil
		}, nil
	case zero.CanFloat():
		bits := t.Bits()
		return func(out *output, v reflect.Value) *fault { return out.float(v.Float(), bits) }, nil
	case t.Kind() == reflect.Struct:
		return p.structWriter(t)
	case t.Kind() == reflect.Map:
		return p.mapWriter(t)
	case t.Kind() == reflect.Slice:
		return p.sliceWriter(t)
	case t.Kind() == reflect.Array:
		return p.arrayWriter(t)
	case t.Kind() == reflect.Pointer:
		return p.pointerWriter(t)
	case t.Kind() == reflect.Interface && t.NumMethod() == 0:
		return p.anyWriter()
	case t.Kind() == reflect.Interface:
		return nil, faultf("it does not record which type is inside the interface %v", t)
	default:
		return nil, faultf("it has no form for a %v", t.Kind())
	}
}

func (p planner) pointerWriter(t reflect.Type) (writer, *fault) {
	if t.Name() != "" && unmarshals(t.Elem()) {
		return nil, faultf("the named pointer type %v hides the unmarshaler of %v", t, t.Elem())
	}
	write, f := p.writerOf(t.Elem())
	return nullable(func(out *output, v reflect.Value) *fault {
		start := len(out.data)
		f := write(out, v.Elem())
		if f == nil && string(out.data[start:]) == "null" {
			return faultf("a pointer to something that is written as null would come back as a nil pointer")
		}
		return f
	}), f
}

func (p planner) sliceWriter(t reflect.Type) (writer, *fault) {
	if t.Elem().Kind() != reflect.Uint8 || marshals(t.Elem()) {
		write, f := p.arrayWriter(t)
		return nullable(write), f
	}
	return nullable(func(out *output, v reflect.Value) *fault {
		out.data = append(base64.StdEncoding.AppendEncode(append(out.data, '"'), v.Bytes()), '"')
		return nil
	}), nil
}

func (p planner) arrayWriter(t reflect.Type) (writer, *fault) {
	if t.Kind() == reflect.Array && t.Len() == 0 {
		t = reflect.TypeFor[[0]bool]() // with no elements, their type cannot matter
	}
	write, f := p.writerOf(t.Elem())
	if f != nil {
		return nil, f.at("[]")
	}
	return func(out *output, v reflect.Value) *fault {
		if f := out.open('['); f != nil {
			return f
		}
		for i := range v.Len() {
			out.separate()
			if f := write(out, v.Index(i)); f != nil {
				return f.at("[" + strconv.Itoa(i) + "]")
			}
		}
		out.close(']')
		return nil
	}, nil
}

// anyWriter accepts only the types that encoding/json itself puts into an any.
func (p planner) anyWriter() (writer, *fault) {
	writeSlice, _ := p.writerOf(reflect.TypeFor[[]any]())
	writeMap, _ := p.writerOf(reflect.TypeFor[map[string]any]())
	return func(out *output, v reflect.Value) *fault {
		switch inside := v.Interface().(type) {
		case nil:
			out.data = append(out.data, "null"...)
			return nil
		case bool:
			out.data = strconv.AppendBool(out.data, inside)
			return nil
		case float64:
			return out.float(inside, 64)
		case string:
			return out.string(inside)
		case []any:
			if inside != nil {
				return writeSlice(out, v.Elem())
			}
		case map[string]any:
			if inside != nil {
				return writeMap(out, v.Elem())
			}
		default:
			return faultf("the %T inside this any would come back as another type; "+
				"only nil, bool, float64, string, []any and map[string]any survive there", inside)
		}
		return faultf("the nil %v inside this any would come back as a plain nil", v.Elem().Type())
	}, nil
}

// nullable wraps the writer of a pointer, slice or map. These can be nil, and
// only through them can a value contain itself.
func nullable(write writer) writer {
	return func(out *output, v reflect.Value) *fault {
		if v.IsNil() {
			out.data = append(out.data, "null"...)
			return nil
		}
		return out.follow(v, write)
	}
}
