package loadtest

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/internal/testbed"
)

var labels = map[string]Outcome{
	"X-Cache: waited":                                   Waited,
	"X-Cache: Hit from cloudfront":                      Hit,
	"X-Cache: RefreshHit from cloudfront":               Miss,
	"X-Cache: MISS, HIT":                                Hit,
	"X-Cache: TCP_MISS":                                 Miss,
	"X-Cache: sunny":                                    "",
	"X-Cache-Status: EXPIRED":                           Miss,
	"X-Cache-Status: UPDATING":                          Stale,
	"X-Cache-Status: BYPASS":                            Bypass,
	"Cache-Status: Edge; hit":                           Hit,
	"Cache-Status: Edge; hit; ttl=-4":                   Stale,
	"Cache-Status: Edge; fwd=uri-miss; stored":          Miss,
	"Cache-Status: Edge; fwd=uri-miss; collapsed":       Waited,
	"Cache-Status: Edge; fwd=stale; collapsed=?0":       Miss,
	"Cache-Status: Edge; fwd=bypass":                    Bypass,
	"Cache-Status: Shield; hit, Edge; fwd=miss":         Hit,
	"Cache-Status: hit":                                 "", // a cache of that name
	`Cache-Status: Edge; fwd=miss; key="/a;hit;b"`:      Miss,
	`Cache-Status: Edge; detail="a, \"b"; fwd=uri-miss`: Miss,
}

func headerOf(line string) http.Header {
	name, value, _ := strings.Cut(line, ": ")
	return http.Header{name: {value}}
}

func TestOutcomeFromHeaders(t *testing.T) {
	for line, want := range labels {
		testbed.Equal(t, line, outcomeFromHeaders(headerOf(line)), want)
	}
}

func FuzzOutcomeFromHeaders(f *testing.F) {
	for line := range labels {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if outcome := outcomeFromHeaders(headerOf(line)); !slices.Contains([]Outcome{"", Hit, Waited, Stale, Early, Miss, Bypass}, outcome) {
			t.Errorf("a header gave the outcome %q", outcome)
		}
	})
}

func TestClassify(t *testing.T) {
	const failed = `Get "http://a.test/?key=timeout": `
	for _, row := range []struct {
		result  vegeta.Result
		outcome Outcome
		cause   string
	}{
		{vegeta.Result{Code: 200}, bareOK, ""},
		{vegeta.Result{Code: 201}, Miss, ""},
		{vegeta.Result{Code: 202}, Early, ""},
		{vegeta.Result{Code: 202, Method: "PUT"}, Write, ""},
		{vegeta.Result{Code: 302}, Unlabelled, ""},
		{vegeta.Result{Code: 404, Headers: headerOf("X-Cache: hit")}, Hit, ""},
		{vegeta.Result{Code: 404}, ServerError, "404 Not Found"},
		{vegeta.Result{Code: 503, Headers: headerOf("X-Cache: miss")}, ServerError, "503 Service Unavailable"},
		{vegeta.Result{Error: failed + "connect: connection refused"}, ServerError, "connection refused"},
		{vegeta.Result{Error: failed + "socket: too many open files"}, GeneratorError, "too many open files"},
		{vegeta.Result{Error: failed + "something else"}, ServerError, "no answer"},
	} {
		outcome, cause := classify(&row.result)
		if outcome != row.outcome || cause != row.cause {
			t.Errorf("%+v: got %s and %q, want %s and %q", row.result, outcome, cause, row.outcome, row.cause)
		}
	}
}

func TestABare200IsAHitOnlyWhereMissesAre201(t *testing.T) {
	var r recorder
	var arm Arm
	r.add(sample{code: 200, outcome: bareOK})
	r.fill(&arm, 0, BucketWidth)
	testbed.Equal(t, "unlabelled answers", arm.Totals.Outcomes[Unlabelled], 1)
	r.add(sample{code: 201, outcome: Miss})
	r.fill(&arm, 0, BucketWidth)
	testbed.Equal(t, "hits", arm.Totals.Outcomes[Hit], 1)
}
