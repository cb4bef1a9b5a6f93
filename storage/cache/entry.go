package cache

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/stampede/stampede/storage/cache/expiry"
	"github.com/stampede/stampede/storage/cache/internal/writelog"
)

// entry is a loaded value with what the strategies need to know about it.
// It does not change once it has been handed on.
type entry[V any] struct {
	absent bool // the origin has no such key
	strict bool // Config.TTLFor gave its TTL, so it is never served past that
	value  V

	expires time.Time
	// ttl is the whole time for which it was to stay fresh. At zero it is not cached.
	ttl      time.Duration
	loadTime time.Duration
	stamp    writelog.Stamp
}

func (c *core[V]) newEntry(key string, value V, absent bool, loadTime time.Duration) *entry[V] {
	e := &entry[V]{value: value, absent: absent, loadTime: loadTime, expires: time.Now()}
	ttl, draw := c.TTL, rand.Float64()
	if absent {
		ttl = c.NegativeTTL
	} else if c.TTLFor != nil {
		// A draw below one half makes jitter only shorten the TTL.
		e.strict, ttl, draw = true, min(c.TTLFor(key, value), maxTTL).Truncate(time.Millisecond), draw/2
	}
	if ttl > 0 {
		e.ttl = expiry.Jittered(ttl, max(c.Jitter, 0), draw)
		e.expires = e.expires.Add(e.ttl)
	}
	return e
}

func (c *core[V]) jittered(ttl time.Duration) time.Duration {
	return expiry.Jittered(ttl, max(c.Jitter, 0), rand.Float64())
}

// cacheable reports whether e is to be cached. A failed load has no entry, and never is.
func (e *entry[V]) cacheable() bool { return e != nil && e.ttl > 0 }

// overdue is how long ago e expired, and negative while it is fresh.
func (e *entry[V]) overdue() time.Duration { return time.Since(e.expires) }

// remaining is how long e stays fresh. The expiry may be by the clock of
// another instance, which may be ahead, so the result is at most the whole TTL.
func (e *entry[V]) remaining() time.Duration { return min(-e.overdue(), e.ttl) }

// redisTTL is how long Redis should keep e, if that is to be grace past its expiry.
func (e *entry[V]) redisTTL(grace time.Duration) time.Duration {
	if !e.mayBeStale() {
		grace = 0
	}
	return max(e.remaining()+grace, time.Millisecond)
}

// mayBeStale reports whether e may ever be served past its TTL. An absence may
// not: a row that has been created since would look like one that does not exist.
func (e *entry[V]) mayBeStale() bool { return !e.absent && !e.strict }

// In Redis an entry is a header, then the codec's bytes. The header is a mark,
// then six numbers of eight bytes each.
const (
	valueMark  = "\xc5V"
	strictMark = "\xc5S"
	absentMark = "\xc5A"
	markSize   = len(valueMark)
	headerSize = markSize + 6*8
)

// header also tells one load of a key from another.
func (e *entry[V]) header() []byte { return e.appendHeader(make([]byte, 0, headerSize)) }

func (e *entry[V]) appendHeader(data []byte) []byte {
	switch {
	case e.absent:
		data = append(data, absentMark...)
	case e.strict:
		data = append(data, strictMark...)
	default:
		data = append(data, valueMark...)
	}
	for _, n := range [...]int64{e.expires.UnixNano(), int64(e.ttl), int64(e.loadTime), int64(e.stamp.Epoch), e.stamp.Number, e.stamp.Millis} {
		data = binary.BigEndian.AppendUint64(data, uint64(n))
	}
	return data
}

func (c *core[V]) encode(e *entry[V]) ([]byte, error) {
	if e.absent {
		return e.header(), nil
	}
	payload, err := c.Codec.Encode(e.value)
	return append(e.appendHeader(make([]byte, 0, headerSize+len(payload))), payload...), err
}

// decode returns nil for bytes that are not an entry, which count as a miss.
func (c *core[V]) decode(data []byte) *entry[V] {
	if len(data) < headerSize {
		return nil
	}
	number := func(i int) int64 { return int64(binary.BigEndian.Uint64(data[markSize+8*i:])) }
	e := &entry[V]{
		expires: time.Unix(0, number(0)), ttl: time.Duration(number(1)), loadTime: time.Duration(number(2)),
		stamp: writelog.Stamp{Position: writelog.Position{Epoch: uint64(number(3)), Number: number(4)}, Millis: number(5)},
	}
	switch mark := string(data[:markSize]); mark {
	case absentMark:
		e.absent = true
		return e
	case valueMark, strictMark:
		e.strict = mark == strictMark
		var err error
		if e.value, err = c.Codec.Decode(data[headerSize:]); err == nil {
			return e
		}
		c.warn("a cached value could not be decoded", err)
	}
	return nil
}
