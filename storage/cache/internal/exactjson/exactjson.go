// Package exactjson stores a value as JSON whole, or says which field it cannot keep.
//
// encoding/json drops and alters things in silence: unexported fields, bytes
// that are not UTF-8, an int inside an any, an empty slice under omitempty.
// This package writes JSON that encoding/json reads back as an equal value,
// and returns an error where no such JSON exists. For most values the bytes
// are those of json.Marshal.
//
// What a type with its own marshaler and unmarshaler keeps is its author's
// choice, and so is a field tagged `json:"-"`. Two pointers to one object come
// back as two equal objects.
package exactjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"sync"
)

// Check returns an error that names the field if the type V alone shows that
// JSON would lose or alter a part of it.
func Check[V any]() error {
	_, err := planOf(reflect.TypeFor[V]())
	return err
}

// Encode returns JSON that Decode turns into an equal value, or an error that
// names the field that would differ.
func Encode[V any](value V) ([]byte, error) { return encode(value, false) }

// Decode reads what Encode or json.Marshal wrote for the same type.
func Decode[V any](data []byte) (V, error) {
	var value, zero V
	if err := json.Unmarshal(data, &value); err != nil {
		return zero, err
	}
	return value, nil
}

var outputs = sync.Pool{New: func() any { return new(output) }}

func encode[V any](value V, writeZeros bool) ([]byte, error) {
	t := reflect.TypeFor[V]()
	write, err := planOf(t)
	if err != nil {
		return nil, err
	}
	out := outputs.Get().(*output)
	defer outputs.Put(out)
	*out = output{data: out.data[:0], writeZeros: writeZeros}
	if f := write(out, reflect.ValueOf(&value).Elem()); f != nil {
		return nil, f.in(t)
	}
	return bytes.Clone(out.data), nil
}
