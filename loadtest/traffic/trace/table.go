package trace

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const separators = ",\t;|"

// The names by which columns are known, best first, in lower case and without
// punctuation. A name that ends in one of keySuffixes is the last resort.
var (
	keyNames = strings.Fields("key cachekey url uri requesturi requesturl httpurl path requestpath urlpath httppath " +
		"target requesttarget csuristem request page endpoint productid itemid objectid sku product item id")
	keySuffixes = []string{"key", "url", "uri", "path"}
	timeNames   = strings.Fields("timestamp datetime time ts timelocal timeiso8601 msec epoch unixtime seconds times timems timestampms tsms ms " +
		"timestamputc timeutc eventtime starttime createdat requestedat at when t date")
	methodNames = strings.Fields("method requestmethod httpmethod csmethod verb op operation command cmd")
	sizeNames   = strings.Fields("bytes bodybytessent bytessent responsebytes responsesize valuesize scbytes size")
)

const (
	// A title or an export's notes may come before the header.
	headerWithin = 20
	maxColumns   = 1000
	absent       = -1
)

// table reads CSV or TSV whose header names a column of keys.
type table struct {
	row                           splitter
	header                        []byte
	seenHeader                    bool
	key, time, date, method, size int // columns, or absent
	names                         []string
	times                         timeParser
	dateAndTime                   []byte
}

// detectTable returns nil if the sample has no header.
func detectTable(sample [][]byte) (*format, error) {
	for i, line := range sample[:min(len(sample), headerWithin)] {
		for _, separator := range []byte(separators) {
			// A lone word is a header only at the top. Further down it is a key.
			if bytes.IndexByte(line, separator) < 0 && (i > 0 || bytes.ContainsAny(line, separators)) {
				continue
			}
			t := &table{row: splitter{separator: separator}, header: line}
			if t.findColumns(); t.key != absent {
				return &format{name: "a table", timed: t.time != absent, parse: t.parse}, t.checkTimes(sample[i+1:])
			}
		}
	}
	return nil, nil
}

func (t *table) findColumns() {
	var names []string
	for _, cell := range t.row.split(t.header, maxColumns) {
		name := strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '/' { // The key "/page" is no header.
				return unicode.ToLower(r)
			}
			return -1
		}, string(cell))
		names = append(names, name)
	}
	find := func(wanted ...string) int {
		for _, name := range wanted {
			if i := slices.Index(names, name); i >= 0 {
				return i
			}
		}
		return absent
	}
	t.key, t.time, t.date, t.method, t.size = find(keyNames...), find(timeNames...), absent, find(methodNames...), find(sizeNames...)
	if t.key == absent && len(names) > 1 {
		t.key = slices.IndexFunc(names, func(name string) bool {
			return !strings.Contains(name, "/") && slices.ContainsFunc(keySuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
		})
	}
	if t.time == find("time") && t.time != absent {
		t.date = find("date")
	}
	t.names, t.times.millis = names, t.time != absent && strings.HasSuffix(names[t.time], "ms")
	if len(names) == 1 {
		t.row.separator = '\n' // A comma in the only column is a part of the key.
	}
}

// spreadsheetDay matches the number that a spreadsheet keeps for a time since 1982: its days since 1900.
var spreadsheetDay = regexp.MustCompile(`^[3-5]\d{4}[.,]\d+$`)

// checkTimes looks at the first row for times that would be misread without a word.
func (t *table) checkTimes(rows [][]byte) error {
	if len(rows) == 0 {
		return nil
	}
	for i, cell := range t.row.split(rows[0], maxColumns) {
		if _, err := t.times.parse(cell); err == nil && t.time == absent && i != t.key && bytes.ContainsRune(cell, ':') {
			return fmt.Errorf(`column %d holds times, but its header does not say so: name it "time"`, i+1)
		}
		if i == t.time && t.names[i] != "seconds" && !t.times.millis && spreadsheetDay.Match(cell) {
			return fmt.Errorf(`the time %s may be seconds or a spreadsheet's days: name its column "seconds", or save times as 2026-03-01 09:00:00`, cell)
		}
	}
	return nil
}

var (
	errAboveHeader = errors.New("it is above the header")
	errNoKey       = errors.New("it has no key")
	errNoMethod    = errors.New("its method is not one of HTTP's, a Redis command, read or write")
)

func (t *table) parse(line []byte, add func(entry)) (err error) {
	switch {
	case bytes.Equal(line, t.header): // It comes again where files were joined.
		t.seenHeader = true
		return nil
	case len(bytes.TrimLeft(line, separators+`" `)) == 0: // a spreadsheet's empty row
		return nil
	case !t.seenHeader:
		return errAboveHeader
	}
	cells := t.row.split(line, max(t.key, t.time, t.date, t.method, t.size)+1)
	cell := func(column int) []byte {
		if column == absent || column >= len(cells) {
			return nil
		}
		return cells[column]
	}

	e := entry{target: cell(t.key)}
	if len(e.target) == 0 {
		return errNoKey
	}
	if t.time != absent {
		stamp := cell(t.time)
		if t.date != absent && bytes.IndexByte(stamp[:min(len(stamp), len("15:"))], ':') >= 0 {
			t.dateAndTime = append(append(append(t.dateAndTime[:0], cell(t.date)...), ' '), stamp...)
			stamp = t.dateAndTime
		}
		if e.at, err = t.times.parse(stamp); err != nil {
			return err
		}
	}
	if method, target, ok := splitRequest(e.target); ok && target[0] == '/' { // a whole request line
		e.target, e.write = target, isWrite(method)
	}
	if t.method != absent {
		if e.write, err = t.parseOperation(cell(t.method)); err != nil {
			return err
		}
	}
	e.bytes = parseSize(cell(t.size))
	add(e)
	return nil
}

// parseOperation does not guess: a word such as "view" is an error, not a write.
func (t *table) parseOperation(word []byte) (write bool, err error) {
	if kind, known := commands[string(word)]; known {
		return kind.write, nil
	}
	switch strings.ToLower(string(word)) {
	case "get", "head", "read", "r", "select", "gets":
		return false, nil
	case "post", "put", "patch", "delete", "options", "trace", "write", "w", "set", "del", "add", "replace", "insert", "update":
		return true, nil
	}
	if isMethod(word) && strings.HasSuffix(t.names[t.method], "method") { // one of HTTP's rarer ones
		return true, nil
	}
	return false, errNoMethod
}

// parseSize reads a number of bytes, whose thousands may be set apart. It returns 0 for anything else.
func parseSize(cell []byte) (size int64) {
	if bytes.ContainsAny(cell, "eE") { // as a spreadsheet writes 1.2E+03
		if n, _ := strconv.ParseFloat(string(cell), 64); n > 0 && n < 1<<40 {
			return int64(n)
		}
		return 0
	}
	for first := true; len(cell) > 0; first = false {
		group, digits := leadingNumber(cell)
		if digits == 0 || size > 1<<40 {
			return 0
		}
		if !first && digits != len("000") { // a fraction, as in 512.0
			return size
		}
		size, cell = 1000*size+group, bytes.TrimLeft(cell[digits:], ",.' \u00a0\u202f")
	}
	return size
}
