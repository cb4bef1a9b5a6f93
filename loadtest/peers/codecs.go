package main

import (
	"bytes"
	"context"
	"math"
	"time"
	"unsafe"

	"github.com/bytedance/sonic"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/stampede/stampede/storage/catalog"
)

type namedCodec struct {
	name string
	catalog.Codec
}

// codecs compete to serve the peers that decode on every hit.
var codecs = []namedCodec{
	{"goccy", catalog.Codecs["goccy"]},
	{"sonic", catalog.Codec{Marshal: sonic.ConfigFastest.Marshal, Unmarshal: sonicInPlace}},
	{"msgpack", catalog.Codec{Marshal: msgpackArrays, Unmarshal: msgpack.Unmarshal}},
}

// sonicInPlace lets the item's strings point into data, which no peer changes.
func sonicInPlace(data []byte, v any) error {
	return sonic.ConfigFastest.UnmarshalFromString(unsafe.String(unsafe.SliceData(data), len(data)), v)
}

// msgpackArrays leaves out the field names, so the decoder need not match them.
func msgpackArrays(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := msgpack.NewEncoder(&out)
	encoder.UseArrayEncodedStructs(true)
	err := encoder.Encode(v)
	return out.Bytes(), err
}

// fastestCodec times each codec's decoding of item, and prints the times.
func fastestCodec(ctx context.Context, item *catalog.Item) (fastest namedCodec, err error) {
	const rounds, length = 5, 40 * time.Millisecond
	micros, err := alternate(ctx, rounds, codecs, func(c namedCodec, _ int) (float64, error) {
		data, err := c.Encode(item)
		began, decoded := time.Now(), 0.0
		for ; err == nil && time.Since(began) < length; decoded++ {
			_, err = c.Decode(data)
		}
		return time.Since(began).Seconds() * 1e6 / decoded, err
	})
	if err != nil {
		return fastest, err
	}
	t, least := table{{"Decoder", "µs per item"}}, math.Inf(1)
	for i, c := range codecs {
		median := series(micros[i]).median()
		t.add(c.name, number(median))
		if median < least {
			fastest, least = c, median
		}
	}
	t.print()
	return fastest, nil
}
