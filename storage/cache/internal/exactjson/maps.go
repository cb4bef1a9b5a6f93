package exactjson

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
)

// A namer turns a map's key into the name of an object's member.
type namer func(key reflect.Value) (string, *fault)

func (p planner) mapWriter(t reflect.Type) (writer, *fault) {
	nameOf, f := namerOf(t.Key())
	if f != nil {
		return nil, f.at("[key]")
	}
	write, f := p.writerOf(t.Elem())
	if f != nil {
		return nil, f.at("[]")
	}
	type entry struct {
		name  string
		index int
	}
	sliceType := reflect.SliceOf(t.Elem())
	return nullable(func(out *output, v reflect.Value) *fault {
		// The values are copied into a slice, where they are addressable.
		key, values := reflect.New(t.Key()).Elem(), reflect.MakeSlice(sliceType, v.Len(), v.Len())
		entries := make([]entry, 0, v.Len())
		for iter := v.MapRange(); iter.Next(); {
			key.SetIterKey(iter)
			name, f := nameOf(key)
			if f != nil {
				return f.at("[key]")
			}
			values.Index(len(entries)).SetIterValue(iter)
			entries = append(entries, entry{name, len(entries)})
		}
		slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })

		if f := out.open('{'); f != nil {
			return f
		}
		for i, e := range entries {
			if i > 0 && e.name == entries[i-1].name {
				return faultf("two keys of the map are written alike").at(keyStep(e.name))
			}
			out.separate()
			if f := out.string(e.name); f != nil {
				return f.at(keyStep(e.name))
			}
			out.data = append(out.data, ':')
			if f := write(out, values.Index(e.index)); f != nil {
				return f.at(keyStep(e.name))
			}
		}
		out.close('}')
		return nil
	}), nil
}

func namerOf(t reflect.Type) (namer, *fault) {
	writes, reads := has[encoding.TextMarshaler](t), has[encoding.TextUnmarshaler](t)
	var plain namer
	switch zero := reflect.Zero(t); {
	case writes && reads:
		return marshalText, checkPromotion(t, "MarshalText", "UnmarshalText")
	case t.Kind() == reflect.String:
		plain = func(key reflect.Value) (string, *fault) { return key.String(), nil }
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return nil, faultf("the key type %v has MarshalText, but cannot be read back with UnmarshalText", t)
	case zero.CanInt(), zero.CanUint():
		plain = func(key reflect.Value) (string, *fault) { return string(appendInteger(nil, key)), nil }
	default:
		return nil, faultf("a key must be a string, an integer or a type with MarshalText and UnmarshalText, not %v", t)
	}
	if !reads {
		return plain, nil
	}
	// The key is written plainly but read by its own method, which may change it.
	return func(key reflect.Value) (string, *fault) {
		name, _ := plain(key)
		var quoted output
		if f := quoted.string(name); f != nil {
			return "", f
		}
		back, f := readBack(quoted.data, t)
		if f == nil && !back.Equal(key) {
			f = changedBy(t)
		}
		return name, f
	}, nil
}
