package exactjson

import (
	"bytes"
	"encoding"
	"encoding/json"
	"reflect"
	"runtime"
)

// has reports whether an addressable t has the methods of the interface I.
func has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }

func marshals(t reflect.Type) bool {
	return has[json.Marshaler](t) || has[encoding.TextMarshaler](t)
}

func unmarshals(t reflect.Type) bool {
	return has[json.Unmarshaler](t) || has[encoding.TextUnmarshaler](t)
}

// marshalerWriter returns the writer of a type that marshals itself.
func marshalerWriter(t reflect.Type) (writer, *fault) {
	if !unmarshals(t) {
		return nil, faultf("%v marshals itself, but has no UnmarshalJSON or UnmarshalText to read that back", t)
	}
	marshal, unmarshal := "MarshalText", "UnmarshalText"
	if has[json.Marshaler](t) {
		marshal = "MarshalJSON"
	}
	if has[json.Unmarshaler](t) {
		unmarshal = "UnmarshalJSON"
	}
	if f := checkPromotion(t, marshal, unmarshal); f != nil {
		return nil, f
	}
	if marshal == "MarshalText" {
		return func(out *output, v reflect.Value) *fault {
			text, f := marshalText(v)
			if f != nil {
				return f
			}
			return out.string(text)
		}, nil
	}
	return func(out *output, v reflect.Value) *fault {
		data, err := v.Addr().Interface().(json.Marshaler).MarshalJSON()
		switch data = bytes.Trim(data, " \t\r\n"); {
		case err != nil:
			return faultf("MarshalJSON: %w", err)
		case !json.Valid(data):
			return faultf("MarshalJSON of %v did not return JSON", t)
		case unmarshal == "UnmarshalText" && data[0] != '"' && string(data) != "null":
			return faultf("%v has only UnmarshalText, but its MarshalJSON did not return a string", t)
		}
		// json.Marshal would compact and escape these bytes, and so alter a json.RawMessage.
		out.data = append(out.data, data...)
		return nil
	}, nil
}

func marshalText(v reflect.Value) (string, *fault) {
	text, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
	if err != nil {
		return "", faultf("MarshalText: %w", err)
	}
	return string(text), nil
}

// readingBack wraps the writer of a type that has an unmarshaler but no
// marshaler. Only a trial shows whether that reads the plain form faithfully.
// The plain form is exact, so two values are equal if they are written alike.
func readingBack(write writer) writer {
	return func(out *output, v reflect.Value) *fault {
		if out.onTrial { // the trial of an enclosing value covers this one
			return write(out, v)
		}
		out.onTrial = true
		defer func() { out.onTrial = false }()
		start := len(out.data)
		if f := write(out, v); f != nil {
			return f
		}
		data := out.data[start:]
		back, f := readBack(data, v.Type())
		again := output{onTrial: true, writeZeros: out.writeZeros}
		if f == nil && (write(&again, back) != nil || !bytes.Equal(again.data, data)) {
			return changedBy(v.Type())
		}
		return f
	}
}

func readBack(data []byte, t reflect.Type) (reflect.Value, *fault) {
	back := reflect.New(t)
	if err := json.Unmarshal(data, back.Interface()); err != nil {
		return back, faultf("%v has no marshaler, and its unmarshaler refuses the plain form: %w", t, err)
	}
	return back.Elem(), nil
}

func changedBy(t reflect.Type) *fault {
	return faultf("%v has no marshaler, and its unmarshaler changes the value", t)
}

// checkPromotion finds the fields that are lost when a struct did not declare
// one of the methods, but got it from an embedded field such as time.Time.
func checkPromotion(t reflect.Type, methods ...string) *fault {
	for _, method := range methods {
		source, promoted := promotedFrom(t, method)
		if !promoted {
			continue
		}
		for sf := range t.Fields() {
			if sf.Name != source.Name && holdsData(sf) {
				return faultf("the %s of the embedded %s stands for the whole struct and skips this field; "+
					"give %[2]s a field name", method, source.Name).at("." + sf.Name)
			}
		}
		f := checkPromotion(source.Type, method)
		if kind := source.Type.Kind(); kind == reflect.Pointer || kind == reflect.Interface {
			f = faultf("its %s would be called on nil when the value is read; give it a field name", method)
		} else if t.Name() == "" {
			f = faultf("its %s is not used to read a struct type that has no name; give it a field name", method)
		}
		if f != nil {
			return f.at("." + source.Name)
		}
	}
	return nil
}

// promotedFrom returns the embedded field that gave t the method, if t did not declare it.
func promotedFrom(t reflect.Type, method string) (source reflect.StructField, promoted bool) {
	if t.Kind() != reflect.Struct || declares(t, method) || declares(reflect.PointerTo(t), method) {
		return source, false
	}
	for sf := range t.Fields() {
		_, onValue := methodOf(sf.Type, method)
		_, onPointer := methodOf(reflect.PointerTo(sf.Type), method)
		if sf.Anonymous && (onValue || onPointer) {
			return sf, true
		}
	}
	return source, false
}

// declares reports whether the method is in somebody's source code. reflect
// does not tell a declared method from a promoted one, but the compiler
// records that it generated the second kind.
func declares(t reflect.Type, method string) bool {
	m, ok := methodOf(t, method)
	if !ok {
		return false
	}
	file, _ := runtime.FuncForPC(m.Func.Pointer()).FileLine(m.Func.Pointer())
	return file != "<autogenerated>"
}

// methodOf passes only constants to MethodByName. A variable there would make
// the linker keep every exported method of the user's program.
func methodOf(t reflect.Type, method string) (reflect.Method, bool) {
	switch method {
	case "MarshalJSON":
		return t.MethodByName("MarshalJSON")
	case "UnmarshalJSON":
		return t.MethodByName("UnmarshalJSON")
	case "MarshalText":
		return t.MethodByName("MarshalText")
	default:
		return t.MethodByName("UnmarshalText")
	}
}
