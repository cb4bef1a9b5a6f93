package exactjson

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// EncodeAll is Encode with no field left out for being empty. Another build can
// then tell a field that is zero from one that the writer does not have.
func EncodeAll[V any](value V) ([]byte, error) { return encode(value, true) }

// Keeps reports whether the JSON kept holds all that the JSON given does.
func Keeps(kept, given []byte) bool {
	keptTree, keptErr := parse(kept)
	givenTree, givenErr := parse(given)
	return keptErr == nil && givenErr == nil && json.Valid(given) && findLoss(givenTree, keptTree) == nil
}

// Complete adds to data, which EncodeAll wrote for another type, the struct
// fields that only V has. It takes them from base, which it calls only if there are any.
func Complete[V any](data []byte, base func() (V, error)) ([]byte, error) {
	var empty V
	if t := reflect.TypeFor[V](); t.Kind() == reflect.Pointer {
		reflect.ValueOf(&empty).Elem().Set(reflect.New(t.Elem()))
	}
	// In an empty value a map is null, so every object in this tree is a struct.
	shape, err := treeOf(empty)
	if err != nil {
		return nil, err
	}
	given, err := parse(data)
	if err != nil || !addMissing(given, shape, shape) {
		return data, err
	}
	value, err := base()
	if err != nil {
		return nil, err
	}
	from, err := treeOf(value)
	if err != nil {
		return nil, err
	}
	given, _ = parse(data) // It parsed a moment ago.
	addMissing(given, shape, from)
	return json.Marshal(given)
}

func treeOf[V any](value V) (any, error) {
	data, err := EncodeAll(value)
	if err != nil {
		return nil, err
	}
	return parse(data)
}

// addMissing copies into given the members of shape that it lacks, with their values in from.
func addMissing(given, shape, from any) (added bool) {
	object, isObject := given.(map[string]any)
	fields, _ := shape.(map[string]any)
	values, _ := from.(map[string]any)
	if !isObject {
		return false
	}
	names := slices.Collect(maps.Keys(object))
	for name, field := range fields {
		if i := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) }); i >= 0 {
			added = addMissing(object[names[i]], field, values[name]) || added
			continue
		}
		if added = true; values != nil {
			object[name] = values[name]
		}
	}
	return added
}
