package exactjson

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Convert reads JSON that was written for another type, such as another
// build's version of V. It returns an error that names the field unless V
// keeps all that data holds. Fields of V that data does not mention are zero.
func Convert[V any](data []byte) (V, error) {
	var zero V
	value, err := Decode[V](data)
	if err != nil {
		return zero, err
	}
	// Whatever V kept shows when the value is written again.
	again, err := encode(value, true)
	if err != nil {
		return zero, err
	}
	given, err := parse(data)
	if err != nil {
		return zero, err
	}
	kept, err := parse(again)
	if err != nil {
		return zero, err
	}
	if f := findLoss(given, kept); f != nil {
		return zero, f.in(reflect.TypeFor[V]())
	}
	return value, nil
}

// parse reads JSON as a tree whose numbers keep all their digits.
func parse(data []byte) (tree any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&tree)
	return tree, err
}

// findLoss returns the first part of the tree given that the tree kept lacks.
func findLoss(given, kept any) *fault {
	switch given := given.(type) {
	case map[string]any:
		if kept, ok := kept.(map[string]any); ok {
			return findLostMember(given, kept)
		}
	case []any:
		if kept, ok := kept.([]any); ok && len(kept) == len(given) {
			for i := range given {
				if f := findLoss(given[i], kept[i]); f != nil {
					return f.at("[" + strconv.Itoa(i) + "]")
				}
			}
			return nil
		}
	default:
		if given == kept {
			return nil
		}
	}
	return faultf("this type would alter the stored value")
}

func findLostMember(given, kept map[string]any) *fault {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value, ok := kept[name]
		if !ok {
			value, ok = takeRespelled(name, given, kept)
		}
		if !ok {
			return faultf("this type has no such field").at("." + name)
		}
		if f := findLoss(given[name], value); f != nil {
			return f.at("." + name)
		}
	}
	return nil
}

// takeRespelled finds the member that the decoder filled from name because the
// two differ only by case. It removes the member, which can answer for one name only.
func takeRespelled(name string, given, kept map[string]any) (any, bool) {
	for _, other := range slices.Sorted(maps.Keys(kept)) {
		if _, claimed := given[other]; !claimed && strings.EqualFold(other, name) {
			value := kept[other]
			delete(kept, other)
			return value, true
		}
	}
	return nil, false
}
