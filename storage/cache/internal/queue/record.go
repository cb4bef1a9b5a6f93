package queue

import (
	"bytes"
	"errors"
	"fmt"
)

// Record is what the bytes of a write hold. Every build must be able to read
// every other's records, so this layout cannot change under the same Redis keys.
type Record struct {
	Deleted  bool
	HasValue bool
	// Codec names the codec that made Encoded. It is empty if JSON is all there is.
	Codec   string
	Encoded []byte
	// JSON is the value in a form that needs no codec, or nil if it has none.
	JSON []byte
}

// A record is a line that describes it, then Encoded, then JSON.
const recordLine = "%t %t %q %d"

// Bytes is what to give Add.
func (r Record) Bytes() []byte {
	data := fmt.Appendf(nil, recordLine+"\n", r.Deleted, r.HasValue, r.Codec, len(r.Encoded))
	return append(append(data, r.Encoded...), r.JSON...)
}

// Original is the value as the writer's codec encodes it.
func (r Record) Original() []byte {
	if r.Codec == "" && r.JSON != nil {
		return r.JSON
	}
	return r.Encoded
}

var errDamaged = errors.New("its bytes are damaged")

// Record parses the write's bytes.
func (w Write) Record() (r Record, err error) {
	if w.Build == LegacyBuild {
		return legacyRecord(w.Data)
	}
	line, rest, _ := bytes.Cut(w.Data, []byte("\n"))
	var size int
	if _, err := fmt.Sscanf(string(line), recordLine, &r.Deleted, &r.HasValue, &r.Codec, &size); err != nil || size < 0 || size > len(rest) {
		return Record{Encoded: w.Data}, errDamaged
	}
	if r.Encoded = rest[:size:size]; size < len(rest) {
		r.JSON = rest[size:]
	}
	return r, nil
}

// legacyRecord parses key format v1: a mark, two times of eight bytes, and the codec's bytes.
func legacyRecord(data []byte) (Record, error) {
	const valueMark, absentMark, headerSize = "\xc5V", "\xc5A", 18
	switch {
	case len(data) < headerSize:
	case bytes.HasPrefix(data, []byte(absentMark)):
		return Record{Deleted: true}, nil
	case bytes.HasPrefix(data, []byte(valueMark)):
		return Record{HasValue: true, Encoded: data[headerSize:]}, nil
	}
	return Record{Encoded: data}, errDamaged
}
