package loadtest

import (
	"bufio"
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// exporter writes results as Vegeta's own commands read them. A nil one does nothing.
type exporter struct {
	name, url string
	buffer    *bufio.Writer
	encode    vegeta.Encoder
	err       error
	// labels hold an outcome as X-Cache, the only header that is kept.
	labels map[Outcome]http.Header
}

func newExporter(plan Plan) *exporter {
	if plan.Export == nil {
		return nil
	}
	buffer := bufio.NewWriterSize(plan.Export, 256<<10)
	e := &exporter{
		name: cmp.Or(plan.Name, string(plan.Strategy)), url: RedactURL(plan.URL),
		buffer: buffer, encode: vegeta.NewEncoder(buffer), labels: map[Outcome]http.Header{},
	}
	for _, outcome := range []Outcome{Hit, Waited, Stale, Early, Miss, Bypass} {
		e.labels[outcome] = http.Header{"X-Cache": {string(outcome)}}
	}
	return e
}

// write times the result from when it was due, and drops whatever may be secret.
func (e *exporter) write(result *vegeta.Result, s sample, began time.Time) {
	if e == nil || e.err != nil {
		return
	}
	if length, err := strconv.ParseUint(result.Headers.Get("Content-Length"), 10, 64); err == nil {
		result.BytesIn = length
	}
	result.Attack, result.URL = e.name, cmp.Or(e.url, result.URL)
	result.Timestamp, result.Latency = began.Add(s.due), s.answered-s.due
	result.Error, result.Headers, result.Body = s.cause, e.labels[s.outcome], nil
	e.err = e.encode(result)
}

func (e *exporter) flush() error {
	if e == nil {
		return nil
	}
	return cmp.Or(e.err, e.buffer.Flush())
}

// RedactURL removes what may be secret from a URL: its user, password, fragment
// and the values of its query.
func RedactURL(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	u.User, u.Fragment = nil, ""
	var params []string
	for param := range strings.FieldsFuncSeq(u.RawQuery, func(r rune) bool { return r == '&' }) {
		if name, _, named := strings.Cut(param, "="); named {
			params = append(params, name+"=REDACTED")
		} else {
			params = append(params, "REDACTED")
		}
	}
	u.RawQuery = strings.Join(params, "&")
	return u.String()
}
