package writelog

import (
	"encoding/binary"
	"strconv"
	"strings"
)

// Change is what a write may have made outdated.
type Change struct {
	Keys []string
	Tags []Tag
}

// notice is a change with its place in the log.
type notice struct {
	Change
	after, at Position
	// confirmTo is the instance that waits for confirmations, or empty.
	confirmTo string
	damaged   bool
}

// A notice is a header line, "epoch from to confirmTo", and then its body: the
// number of tags, the tags, and each key after its length, all numbers as varints.

func (c Change) body() []byte {
	body := binary.AppendUvarint(nil, uint64(len(c.Tags)))
	for _, tag := range c.Tags {
		body = binary.AppendUvarint(body, uint64(tag))
	}
	for _, key := range c.Keys {
		body = append(binary.AppendUvarint(body, uint64(len(key))), key...)
	}
	return body
}

func (c Change) tagSlots() (slots []byte) {
	for _, tag := range c.Tags {
		slots = append(strconv.AppendUint(slots, uint64(tag), 10), ' ')
	}
	return slots
}

func parseHeader(header string) (n notice) {
	words := strings.Split(header, " ")
	if len(words) != 4 {
		return notice{damaged: true}
	}
	epoch := parseEpoch(words[0])
	return notice{after: Position{epoch, parseNumber(words[1])}, at: Position{epoch, parseNumber(words[2])}, confirmTo: words[3]}
}

func parseNotice(text string) notice {
	header, body, _ := strings.Cut(text, "\n")
	n := parseHeader(header)
	next := func(limit int) int {
		value, size := binary.Uvarint([]byte(body[:min(len(body), binary.MaxVarintLen64)]))
		if n.damaged = n.damaged || size <= 0 || value > uint64(limit); n.damaged {
			return 0
		}
		body = body[size:]
		return int(value)
	}
	for range next(len(body)) {
		n.Tags = append(n.Tags, Tag(next(tagSlots-1)))
	}
	for body != "" && !n.damaged {
		length := next(len(body))
		if n.damaged = n.damaged || length > len(body); !n.damaged {
			n.Keys, body = append(n.Keys, body[:length]), body[length:]
		}
	}
	return n
}

// drop makes this instance's memory forget what a notice names. That is always
// safe, in any order and any number of times. The caller holds l.mu.
func (l *Log) drop(n notice) {
	if n.damaged { // Anything may have been meant.
		n.Tags = []Tag{Everything}
		l.config.Memory.ForgetAll()
	}
	for _, key := range n.Keys {
		l.config.Memory.Forget(key)
	}
	if table := l.tags.Load(); len(n.Tags) > 0 && table.epoch == n.at.Epoch {
		for _, tag := range n.Tags {
			table.raise(tag, n.at.Number)
		}
		l.tagVersion.Add(1)
	}
}

// apply takes the next notice in the log. It reports false if others must come
// first. The caller holds l.mu.
func (l *Log) apply(n notice) bool {
	if l.applied.Covers(n.at) {
		return true
	}
	if n.after != l.applied {
		return false
	}
	l.drop(n)
	l.applied = n.at
	l.heardOf(n)
	return true
}
