package cache

import "github.com/stampede/stampede/storage/cache/internal/exactjson"

// Codec turns values into the bytes that Redis holds, and back.
//
// Programs share values only if their value types and codecs are alike. If a
// codec's format can change while its type and settings stay the same, give it
// a method Version() string.
type Codec[V any] interface {
	Encode(value V) ([]byte, error)
	Decode(data []byte) (V, error)
}

// JSON is the default Codec. It writes what encoding/json writes, but never
// alters a value: where JSON would, the error names the field. A type that
// marshals itself, and a field tagged `json:"-"`, are left to the user.
type JSON[V any] struct{}

// Encode implements Codec.
func (JSON[V]) Encode(value V) ([]byte, error) { return exactjson.Encode(value) }

// Decode implements Codec.
func (JSON[V]) Decode(data []byte) (V, error) { return exactjson.Decode[V](data) }

// checkCodec refuses a type that the default codec could not keep whole.
func checkCodec[V any](codec Codec[V]) error {
	if _, isJSON := codec.(JSON[V]); isJSON || codec == nil {
		return exactjson.Check[V]()
	}
	return nil
}
