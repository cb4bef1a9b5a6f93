package cli

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
)

const refused = "refused"

// checkParser compares what parse makes of each text, printed, with what is wanted.
func checkParser[T any](t *testing.T, parse func(string) (T, error), wanted map[string]string) {
	for text, want := range wanted {
		got := refused
		if value, err := parse(text); err == nil {
			got = fmt.Sprint(value)
		}
		testbed.Equal(t, text, got, want)
	}
}

func addSeeds(f *testing.F, table map[string]string) {
	for text := range table {
		f.Add(text)
	}
}

var (
	rates = map[string]string{
		"500": "500", "500/s": "500", "500/1s": "500", "50/100ms": "500", "600/m": "10", "5 / ms": "5000", "0.5": "0.5", "2/µs": "2e+06",
		"": refused, "fast": refused, "500/": refused, "500/0s": refused, "500/-1s": refused, "500/5": refused, "1,000": refused, "500/moon": refused,
	}
	shares  = map[string]string{"0.01": "0.01", "1%": "0.01", "100 %": "1", "0": "0", "2": refused, "-1%": refused, "NaN": refused, "0,5": refused}
	targets = map[string]string{
		"localhost:8080": "http://localhost:8080", ":8080": "http://127.0.0.1:8080", "[::1]:80/a": "http://[::1]:80/a",
		" HTTPS://a.test/x ": "https://a.test/x", "a.test/?next=http://b.test": "http://a.test/?next=http://b.test",
		"": refused, "http://": refused, "redis://a.test": refused, "a.test:port": refused, "a b": refused,
		"a.test:65536": refused, "http:/a.test": refused,
	}
	headers = map[string]string{
		"authorization: Bearer a:b": "map[Authorization:[Bearer a:b]]", "X-Empty:": "map[X-Empty:[]]",
		"Bearer secret": refused, ": secret": refused, "Two Words: secret": refused, "A: b\nC: d": refused,
	}
)

func parseHeader(line string) (http.Header, error) { return parseHeaders([]string{line}) }

func TestParseRate(t *testing.T)    { checkParser(t, parseRate, rates) }
func TestParseShare(t *testing.T)   { checkParser(t, parseShare, shares) }
func TestParseURL(t *testing.T)     { checkParser(t, parseURL, targets) }
func TestParseHeaders(t *testing.T) { checkParser(t, parseHeader, headers) }

// A saved command spells the rate as a plain number, which must read back the same.
func FuzzParseRate(f *testing.F) {
	addSeeds(f, rates)
	f.Fuzz(func(t *testing.T, text string) {
		if rate, err := parseRate(text); err == nil && !math.IsNaN(rate) {
			again, err := parseRate(fmt.Sprint(rate))
			testbed.Must(t, err)
			testbed.Equal(t, "the rate read back", again, rate)
		}
	})
}

func FuzzParseURL(f *testing.F) {
	addSeeds(f, targets)
	f.Fuzz(func(t *testing.T, text string) {
		if u, err := parseURL(text); err == nil {
			request, err := http.NewRequest(http.MethodGet, u.String(), nil)
			testbed.Must(t, err)
			testbed.Equal(t, "the host that would be dialled", request.URL.Hostname(), u.Hostname())
		}
	})
}

func FuzzParseHeaders(f *testing.F) {
	addSeeds(f, headers)
	f.Fuzz(func(t *testing.T, line string) {
		header, err := parseHeader(line)
		if err != nil {
			testbed.Equal(t, "the error, which must not quote the line", err.Error(), `--header number 1 is not of the form "Name: value"`)
			return
		}
		var wire strings.Builder
		testbed.Must(t, header.Write(&wire))
		testbed.Equal(t, "lines on the wire", strings.Count(wire.String(), "\n"), 1)
	})
}

func TestErrorsBecomeOneLineWithoutPasswords(t *testing.T) {
	for message, want := range map[string]string{
		"first\nsecond":                         "first; second",
		"unexpected redis://me:p@ss@host:1":     "unexpected redis://REDACTED@host:1",
		"unexpected host=h PASSWORD=secret x=1": "unexpected host=h password=REDACTED x=1",
		"write postgres://user:password@host":   "write postgres://user:password@host",
	} {
		testbed.Equal(t, message, oneLine(errors.New(message)), want)
	}
}
