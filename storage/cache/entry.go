package cache

import (
	"encoding/binary"
	"time"
)

// entry is a loaded value with what the strategies need to know about it.
// It does not change once made.
type entry[V any] struct {
	value    V
	absent   bool // the origin has no such key
	expires  time.Time
	loadTime time.Duration
}

// In Redis an entry is a header, then the codec's bytes. The header is a mark,
// the expiry in Unix nanoseconds, and the load time.
const (
	valueMark  = "\xc5V"
	absentMark = "\xc5A"
	markSize   = len(valueMark)
	headerSize = markSize + 8 + 8
)

// header also tells one load of a key from another.
func (e *entry[V]) header() []byte {
	mark := valueMark
	if e.absent {
		mark = absentMark
	}
	header := append(make([]byte, 0, headerSize), mark...)
	header = binary.BigEndian.AppendUint64(header, uint64(e.expires.UnixNano()))
	return binary.BigEndian.AppendUint64(header, uint64(e.loadTime))
}

// remaining is the TTL to give Redis, which would keep a key for ever at zero.
func (e *entry[V]) remaining() time.Duration {
	return max(time.Until(e.expires), time.Millisecond)
}

func (c *core[V]) encode(e *entry[V]) ([]byte, error) {
	if e.absent {
		return e.header(), nil
	}
	payload, err := c.Codec.Encode(e.value)
	return append(e.header(), payload...), err
}

// decode returns nil for bytes that are not an entry: that is a miss.
func (c *core[V]) decode(data []byte) *entry[V] {
	if len(data) < headerSize {
		return nil
	}
	e := &entry[V]{
		expires:  time.Unix(0, int64(binary.BigEndian.Uint64(data[markSize:]))),
		loadTime: time.Duration(binary.BigEndian.Uint64(data[markSize+8:])),
	}
	switch string(data[:markSize]) {
	case absentMark:
		e.absent = true
		return e
	case valueMark:
		var err error
		if e.value, err = c.Codec.Decode(data[headerSize:]); err == nil {
			return e
		}
		c.warn("a cached value could not be decoded", err)
	}
	return nil
}
