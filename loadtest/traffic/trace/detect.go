package trace

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// sampleLines is how many lines decide a file's format.
const sampleLines = 1000

// archives are the first bytes of files that must be unpacked first.
var archives = map[string]string{
	"PK\x03\x04":       "a zip archive or a spreadsheet: unpack it, or save it as CSV",
	"\x28\xb5\x2f\xfd": "packed with zstd: pipe it through zstdcat",
	"\xfd7zXZ\x00":     "packed with xz: pipe it through xzcat",
	"BZh91AY":          "packed with bzip2: pipe it through bzcat",
}

// detect tells a file's format from its start. It returns nil for an empty file.
// With matching, any text will do, since the user says where in a line the key is.
func detect(start []byte, matching bool) (*format, error) {
	for magic, what := range archives {
		if bytes.HasPrefix(start, []byte(magic)) {
			return nil, errors.New("it is " + what)
		}
	}
	if isVegetaGob(start) {
		return &format{name: vegetaName, timed: true}, nil
	}
	sample := firstLines(start)
	if len(sample) == 0 && len(start) < sampleBytes {
		return nil, nil
	}

	// A tenth of the lines is enough: the error for the rest then names the format.
	best, most := (*format)(nil), len(sample)/10
	for _, candidate := range []*format{webLog(), monitorLog(), vegetaJSON(), vegetaCSV()} {
		if n := count(sample, func(line []byte) bool { return candidate.parse(line, func(entry) {}) == nil }); n > most {
			best, most = candidate, n
		}
	}
	if best != nil {
		return best, nil
	}
	if table, err := detectTable(sample); table != nil || err != nil {
		return table, err
	}
	mostly := func(is func([]byte) bool) bool { return 2*count(sample, is) > len(sample) }
	switch {
	case !mostly(isText):
		return nil, errors.New("it is not text, gzip or Vegeta's results")
	case matching || mostly(isPlainKey):
		return keyList(), nil
	case mostly(func(line []byte) bool { return line[0] == '{' }):
		return nil, errors.New(`it is JSON, but not Vegeta's: make it CSV with jq, or pick each line's key as in --match '"uri":"([^"]*)"'`)
	case mostly(func(line []byte) bool { return bytes.ContainsAny(line, separators) }):
		return nil, fmt.Errorf("it looks like a table, but no header names a column key, url, uri, path or id; it starts: %s", excerpt(sample[0]))
	}
	return nil, fmt.Errorf("it is not an access log in common or combined format, CSV or TSV with a header, one key a line, "+
		"Redis's MONITOR or Vegeta's results (--match can pick a key out of any line); it starts: %s", excerpt(sample[0]))
}

func firstLines(start []byte) (sample [][]byte) {
	for lines := scanLines(bytes.NewReader(start), start); len(sample) < sampleLines && lines.Scan(); {
		if line := trim(lines.Bytes()); len(line) > 0 {
			sample = append(sample, slices.Clone(line))
		}
	}
	return sample
}

func count(lines [][]byte, is func([]byte) bool) (n int) {
	for _, line := range lines {
		if is(line) {
			n++
		}
	}
	return n
}
