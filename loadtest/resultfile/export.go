package resultfile

import (
	"bufio"
	"cmp"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/loadtest/record"
	"github.com/stampede/stampede/loadtest/run"
)

// Exporter writes results in the format that Vegeta's own commands read.
// A nil Exporter does nothing.
type Exporter struct {
	name   string
	began  time.Time
	buffer *bufio.Writer
	encode vegeta.Encoder
	err    error
}

// NewExporter returns an exporter for the arm of the given name and start, or nil if file is nil.
func NewExporter(file io.Writer, name string, began time.Time) *Exporter {
	if file == nil {
		return nil
	}
	buffer := bufio.NewWriterSize(file, 256<<10)
	return &Exporter{name: name, began: began, buffer: buffer, encode: vegeta.NewEncoder(buffer)}
}

// Write times the result from when it was due. It drops whatever may be secret:
// the body, the query's values, and every header but the outcome as X-Cache.
func (e *Exporter) Write(result *vegeta.Result, s record.Sample) {
	if e == nil || e.err != nil {
		return
	}
	if length, err := strconv.ParseUint(result.Headers.Get("Content-Length"), 10, 64); err == nil {
		result.BytesIn = length
	}
	result.Attack, result.URL = e.name, run.RedactURL(result.URL)
	result.Timestamp, result.Latency = e.began.Add(s.Due), s.Answered-s.Due
	result.Error, result.Headers, result.Body = s.Cause, nil, nil
	if slices.Contains(run.Reads, s.Outcome) {
		result.Headers = http.Header{"X-Cache": {string(s.Outcome)}}
	}
	e.err = e.encode(result)
}

// Flush writes what is buffered, and returns the first error of the export.
func (e *Exporter) Flush() error {
	if e == nil {
		return nil
	}
	return cmp.Or(e.err, e.buffer.Flush())
}
