package cache

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/stampede/stampede/storage/cache/internal/exactjson"
	"github.com/stampede/stampede/storage/cache/internal/fingerprint"
	"github.com/stampede/stampede/storage/cache/internal/queue"
)

// queueFormat turns writes into queue records and back. A cached value of another
// build can be ignored and loaded anew. A queued write cannot, so it is converted
// wherever that provably alters nothing.
type queueFormat[V any] struct {
	*core[V]
	codecName    string // the fingerprint of the Codec alone
	defaultCodec bool
}

func newQueueFormat[V any](c *core[V]) queueFormat[V] {
	_, isJSON := c.Codec.(JSON[V])
	return queueFormat[V]{core: c, codecName: fingerprint.Of[struct{}](c.Codec), defaultCodec: isJSON}
}

func (f queueFormat[V]) encode(write Write[V]) (data []byte, err error) {
	record := queue.Record{Deleted: write.Deleted, HasValue: !write.Deleted || f.Source.Tombstone != nil}
	switch {
	case !record.HasValue:
	case f.defaultCodec:
		record.JSON, err = exactjson.EncodeAll(write.Value)
	default:
		record.Codec = f.codecName
		if record.Encoded, err = f.Codec.Encode(write.Value); err == nil {
			record.JSON = f.portable(write.Value, record.Encoded)
		}
	}
	return record.Bytes(), err
}

// portable returns value as JSON for builds with another codec, or nil if JSON
// would keep less than this codec does.
func (f queueFormat[V]) portable(value V, encoded []byte) []byte {
	data, err := exactjson.EncodeAll(value)
	if err != nil {
		return nil
	}
	back, err := exactjson.Decode[V](data)
	if err == nil && (reflect.DeepEqual(back, value) || f.encodesTo(back, encoded)) {
		return data
	}
	return nil
}

// encodesTo reports whether value holds all that data does.
func (f queueFormat[V]) encodesTo(value V, data []byte) bool {
	again, err := f.Codec.Encode(value)
	return err == nil && (bytes.Equal(again, data) || exactjson.Keeps(again, data))
}

// decode fails with ErrUnreadable, or with the error of a load that it needed.
func (f queueFormat[V]) decode(ctx context.Context, queued queue.Write) (Write[V], error) {
	write := Write[V]{Key: queued.Key, Accepted: time.UnixMicro(int64(queued.Stamp))}
	record, err := queued.Record()
	if err != nil {
		return write, unreadable(err)
	}
	write.Deleted = record.Deleted
	switch {
	case !record.HasValue:
	case queued.Build == queue.LegacyBuild:
		write.Value, err = f.convertLegacy(record.Encoded)
	case queued.Build != f.build:
		write.Value, err = f.convert(ctx, queued.Key, record)
	default:
		write.Value, err = f.Codec.Decode(record.Original())
		err = unreadable(err)
	}
	if write.Deleted && errors.Is(err, ErrUnreadable) { // A delete can do without its tombstone.
		return Write[V]{Key: write.Key, Deleted: true, Accepted: write.Accepted}, nil
	}
	return write, err
}

// convert reads the value of another build.
func (f queueFormat[V]) convert(ctx context.Context, key string, record queue.Record) (value V, err error) {
	if record.JSON != nil && exactjson.Check[V]() == nil {
		if value, err = exactjson.Convert[V](record.JSON); err != nil {
			return value, unreadable(err)
		}
		// That build would have left alone the fields that it lacks, so they come from the origin.
		var loadErr error
		data, err := exactjson.Complete(record.JSON, func() (stored V, _ error) {
			stored, _, loadErr = f.query(ctx, key)
			return stored, loadErr
		})
		if loadErr != nil {
			return value, loadErr
		}
		if err == nil {
			value, err = exactjson.Convert[V](data)
		}
		return value, unreadable(err)
	}
	if record.Codec != f.codecName {
		return value, unreadable(errors.New("it has another codec"))
	}
	if value, err = f.Codec.Decode(record.Encoded); err == nil && !f.encodesTo(value, record.Encoded) {
		err = errors.New("this type would alter the value")
	}
	return value, unreadable(err)
}

// convertLegacy reads a value of key format v1, which does not say what wrote it.
// A Name then stood for one type and codec, so only JSON is checked for loss.
func (f queueFormat[V]) convertLegacy(data []byte) (value V, err error) {
	if !f.defaultCodec {
		if value, err = f.Codec.Decode(data); err == nil && (!json.Valid(data) || f.encodesTo(value, data)) {
			return value, nil
		}
	}
	value, err = exactjson.Convert[V](data)
	return value, unreadable(err)
}

func unreadable(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnreadable, cause)
}
