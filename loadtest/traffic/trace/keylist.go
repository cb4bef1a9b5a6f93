package trace

import (
	"bytes"
	"errors"
	"slices"
)

var (
	errNotText = errors.New("it is not text")
	errComment = errors.New("it is a comment")
)

// keyList reads each line as a read of that key.
func keyList() *format {
	return &format{name: "one key a line", parse: func(line []byte, add func(entry)) error {
		switch line = bytes.TrimSpace(line); {
		case len(line) == 0:
		case !isText(line):
			return errNotText
		case bytes.HasPrefix(line, []byte("# ")):
			return errComment
		default:
			add(entry{target: line})
		}
		return nil
	}}
}

func isText(line []byte) bool {
	return !slices.ContainsFunc(line, func(c byte) bool { return c < ' ' && c != '\t' })
}

// isPlainKey reports whether a line could be nothing but a key. A file is a list
// of keys only if most lines are, or every unknown format would pass for one.
func isPlainKey(line []byte) bool {
	line = bytes.TrimSpace(line)
	beforeQuery, _, _ := bytes.Cut(line, []byte("?"))
	return !bytes.ContainsAny(line, " \t") && !bytes.ContainsAny(beforeQuery, `,;`) && !bytes.HasPrefix(line, []byte(`{"`))
}
