package trace

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

const vegetaName = "Vegeta's results"

// vegetaResult is the part of Vegeta's Result that a log needs. Decoders skip the rest.
type vegetaResult struct {
	Timestamp time.Time `json:"timestamp"`
	Method    string    `json:"method"`
	URL       string    `json:"url"`
	BytesIn   uint64    `json:"bytes_in"`
}

var errNotAResult = errors.New("it is not a result with a timestamp, a method and a URL")

func (v vegetaResult) addTo(add func(entry)) error {
	at, err := since1970(v.Timestamp)
	if err != nil || v.Method == "" || v.URL == "" {
		return errNotAResult
	}
	target := v.URL
	if _, address, absolute := strings.Cut(v.URL, "://"); absolute {
		target = "/"
		if i := strings.IndexAny(address, "/?"); i >= 0 {
			target += strings.TrimPrefix(address[i:], "/")
		}
	}
	add(entry{target: []byte(target), at: at, write: isWrite([]byte(v.Method)), bytes: int64(min(v.BytesIn, 1<<40))})
	return nil
}

func vegetaJSON() *format {
	return &format{name: vegetaName, timed: true, parse: func(line []byte, add func(entry)) error {
		var result vegetaResult
		if json.Unmarshal(line, &result) != nil {
			return errNotAResult
		}
		return result.addTo(add)
	}}
}

// vegetaCSV has no header.
func vegetaCSV() *format {
	const timestamp, status, bytesIn, method, url, columns = 0, 1, 4, 9, 10, 12
	row := splitter{separator: ','}
	return &format{name: vegetaName, timed: true, parse: func(line []byte, add func(entry)) error {
		cells := row.split(line, columns)
		if len(cells) <= url {
			return errNotAResult
		}
		at, timed := parseUnix(cells[timestamp])
		if _, digits := leadingNumber(cells[status]); !timed || digits == 0 || !isMethod(cells[method]) {
			return errNotAResult
		}
		size, _ := leadingNumber(cells[bytesIn])
		return vegetaResult{time.Unix(0, int64(at)), string(cells[method]), string(cells[url]), uint64(size)}.addTo(add)
	}}
}

// isVegetaGob looks for the description of the type, with which a gob stream opens.
func isVegetaGob(start []byte) bool {
	start = start[:min(len(start), 128)]
	return bytes.Contains(start, []byte("\x06Result")) && bytes.Contains(start, []byte("\x09Timestamp"))
}

func (r *reader) readGob(in io.Reader) error {
	for results := gob.NewDecoder(in); !r.hopeless(); {
		var result vegetaResult
		err := results.Decode(&result)
		if errors.Is(err, io.EOF) {
			break
		}
		r.line++
		if errors.Is(err, io.ErrUnexpectedEOF) { // The attack was killed, or still runs.
			r.skip(nil, errCutOff)
			break
		}
		if err != nil {
			return cmp.Or(r.err, fmt.Errorf("result %d cannot be read: %w", r.line, err))
		}
		if fault := result.addTo(r.add); fault != nil {
			r.skip([]byte(result.URL), fault)
		}
	}
	return r.err
}
