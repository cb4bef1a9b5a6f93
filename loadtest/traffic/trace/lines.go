package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
)

// format is one kind of file.
type format struct {
	name  string
	timed bool
	// parse calls add for each request in a line, which is trimmed and not empty.
	// Its error says why the line is junk. It is nil for Vegeta's binary format.
	parse func(line []byte, add func(entry)) error
}

func (r *reader) readLines(in *input, format *format) error {
	lines, add := scanLines(in, in.start), r.add
	for !r.hopeless() && lines.Scan() {
		r.line++
		if line := trim(lines.Bytes()); len(line) > 0 {
			if fault := format.parse(line, add); fault != nil {
				r.skip(line, fault)
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over the limit of %d MiB", r.line+1, MaxLineBytes>>20)
	}
	return cmp.Or(r.err, lines.Err())
}

// scanLines splits text where its start shows that its lines end.
func scanLines(text io.Reader, start []byte) *bufio.Scanner {
	end := byte('\n')
	if bytes.IndexByte(start, '\n') < 0 && bytes.IndexByte(start, '\r') >= 0 {
		end = '\r' // as Excel for the Mac saves CSV
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 256<<10), MaxLineBytes)
	lines.Split(func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		if i := bytes.IndexByte(data, end); i >= 0 {
			return i + 1, data[:i], nil
		}
		if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	return lines
}

// trim keeps leading tabs, which are empty cells. It drops the zeros that
// logrotate's copytruncate leaves, and the mark that starts each of several
// Windows files joined into one.
func trim(line []byte) []byte {
	for len(line) > 0 && isBlank[line[len(line)-1]] {
		line = line[:len(line)-1]
	}
	for len(line) > 0 && (line[0] == ' ' || line[0] == 0) {
		line = line[1:]
	}
	return bytes.TrimPrefix(line, []byte("\ufeff"))
}

var isBlank = [256]bool{0: true, ' ': true, '\t': true, '\r': true}
