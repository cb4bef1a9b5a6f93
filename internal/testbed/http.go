package testbed

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

// client keeps a connection for each concurrent caller. Its timeout only ends a
// test that would hang.
var client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// Reply is an answer of the service, with the fields of a summary or of an error.
type Reply struct {
	Status int         `json:"-"`
	Header http.Header `json:"-"`
	Body   string      `json:"-"`

	Version    int64  `json:"version"`
	Name       string `json:"name"`
	PriceCents int64  `json:"price_cents"`
	Error      string `json:"error"`
	Committed  bool   `json:"committed"`
}

// Cache is the X-Cache header.
func (r Reply) Cache() string { return r.Header.Get("X-Cache") }

// OK reports a 2xx status.
func (r Reply) OK() bool { return r.Status/100 == 2 }

// Send makes one request. Headers are names and values in turn.
func Send(ctx context.Context, method, url, body string, headers ...string) (Reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := client.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	reply := Reply{Status: response.StatusCode, Header: response.Header, Body: string(data)}
	_ = json.Unmarshal(data, &reply) // not every answer is JSON
	return reply, err
}

// Expect is Send for a request that must get the given status.
func Expect(t testing.TB, status int, method, url, body string, headers ...string) Reply {
	t.Helper()
	reply, err := Send(t.Context(), method, url, body, headers...)
	Must(t, err)
	if reply.Status != status {
		t.Fatalf("%s %.100s answered %d, want %d: %s", method, url, reply.Status, status, reply.Body)
	}
	return reply
}

// Get is Send for a read that must succeed, from the cache or not.
func Get(t testing.TB, url string) Reply {
	t.Helper()
	reply, err := Send(t.Context(), http.MethodGet, url, "")
	Must(t, err)
	if !reply.OK() {
		t.Fatalf("GET %s answered %d: %s", url, reply.Status, reply.Body)
	}
	return reply
}

// Metrics returns an instance's series by name, labels included.
func Metrics(t testing.TB, base string) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(Get(t, base+"/metrics").Body) {
		if space := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			Must(t, err)
			series[line[:space]] = value
		}
	}
	return series
}

// Equal fails the test, but lets it go on, if got is not want.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Contains fails the test, but lets it go on, if text lacks part.
func Contains(t testing.TB, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("want %q in: %s", part, text)
	}
}
