package trace

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"regexp"
	"slices"
)

// keyTable numbers the distinct keys. It knows a key by a 64-bit hash: among ten
// million keys, the chance that any two are taken for one is 1 in 370,000.
type keyTable struct {
	seed      maphash.Seed
	numbers   map[uint64]Key
	largest   []uint32 // by Key, the bytes of the largest answer to a read
	textBytes int64
	names     *scratch // for each Key its line number, the length of its text, and the text

	match *regexp.Regexp
	// matched remembers recent results of match, which costs more than all the
	// rest of a line. It has one slot for each hash, modulo its length.
	matched []matchResult
}

type matchResult struct {
	hash uint64
	key  Key
	kept bool
}

func newKeyTable(match *regexp.Regexp, names *scratch) *keyTable {
	t := &keyTable{seed: maphash.MakeSeed(), numbers: map[uint64]Key{}, names: names, match: match}
	if match != nil {
		t.matched = make([]matchResult, 1<<19)
	}
	return t
}

// find returns the key of a request's target, unless match leaves it out.
func (t *keyTable) find(target []byte, line int64) (key Key, kept bool) {
	hash := maphash.Bytes(t.seed, target)
	if t.match == nil {
		return t.number(hash, target, line), true
	}
	slot := &t.matched[hash%uint64(len(t.matched))]
	if slot.hash != hash {
		*slot = matchResult{hash: hash}
		slot.key, slot.kept = t.findMatch(target, line)
	}
	return slot.key, slot.kept
}

func (t *keyTable) findMatch(target []byte, line int64) (key Key, kept bool) {
	found := t.match.FindSubmatchIndex(target)
	if found == nil {
		return 0, false
	}
	from, to := 0, len(target)
	if len(found) > 2 && found[2] >= 0 {
		from, to = found[2], found[3]
	}
	name := target[from:to]
	if bytes.IndexByte(target[:from], '?') >= 0 {
		name = []byte(hidden) // Cut out of its query, it would no longer be known for a query value.
	}
	return t.number(maphash.Bytes(t.seed, target[from:to]), name, line), true
}

func (t *keyTable) number(hash uint64, name []byte, line int64) Key {
	key, known := t.numbers[hash]
	if !known {
		key = Key(len(t.largest))
		t.numbers[hash], t.largest = key, append(t.largest, 0)
		t.textBytes += int64(len(name))
		record := binary.AppendUvarint(t.names.AvailableBuffer(), uint64(line))
		record = binary.AppendUvarint(record, uint64(len(name)))
		_, _ = t.names.Write(append(record, name...))
	}
	return key
}

// finish frees what only reading needs.
func (t *keyTable) finish() error {
	t.numbers, t.matched = nil, nil
	return scratchError(t.names.Flush())
}

// Name is a key as it may be shown and saved.
type Name struct {
	// Text has no query values, passwords or IP addresses.
	Text string
	// Line is where the key first appears in its file. It tells apart keys that
	// differ only in what Text hides.
	Line int64
}

// Names looks up a few keys.
func (l *Log) Names(keys []Key) ([]Name, error) {
	names := make([]Name, len(keys))
	records := bufio.NewReaderSize(io.NewSectionReader(l.keys.names.file, 0, math.MaxInt64), MaxKeyBytes)
	for key, missing := Key(0), len(keys); missing > 0; key++ {
		line, _ := binary.ReadUvarint(records) // If this read fails, so does the next.
		length, err := binary.ReadUvarint(records)
		if err != nil {
			return nil, scratchError(fmt.Errorf("look up a key: %w", err))
		}
		if i := slices.Index(keys, key); i >= 0 {
			text, _ := records.Peek(int(length))
			names[i], missing = Name{redactKey(string(text)), int64(line)}, missing-1
		}
		if _, err := records.Discard(int(length)); err != nil {
			return nil, scratchError(err)
		}
	}
	return names, nil
}
