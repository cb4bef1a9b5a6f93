package trace

import "bytes"

// splitter cuts a line of CSV or TSV into cells. encoding/csv would let one junk
// line with a stray quote swallow the lines after it, uncounted.
type splitter struct {
	separator byte
	cells     [][]byte
}

// split returns up to most cells, trimmed and unquoted. They are valid until the next call.
func (s *splitter) split(line []byte, most int) [][]byte {
	s.cells = s.cells[:0]
	for more := true; more && len(s.cells) < most; {
		cell, rest, quoted := cutQuotedCell(line)
		var plain []byte
		if plain, line, more = bytes.Cut(rest, []byte{s.separator}); !quoted {
			cell = plain
		}
		s.cells = append(s.cells, bytes.TrimSpace(cell))
	}
	return s.cells
}

// cutQuotedCell returns the line whole if it does not open with a quoted cell.
func cutQuotedCell(line []byte) (cell, rest []byte, quoted bool) {
	text, quoted := bytes.CutPrefix(bytes.TrimLeft(line, " "), []byte(`"`))
	for end := 0; quoted; end += len(`""`) {
		i := bytes.IndexByte(text[end:], '"')
		if i < 0 {
			break
		}
		first := end == 0
		if end += i; bytes.HasPrefix(text[end:], []byte(`""`)) {
			continue
		}
		if cell = text[:end]; !first {
			cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
		}
		return cell, text[end+1:], true
	}
	return nil, line, false
}
