package record

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

var labels = map[string]run.Outcome{
	"X-Cache: waited":                                   run.Waited,
	"X-Cache: run.Hit from cloudfront":                  run.Hit,
	"X-Cache: RefreshHit from cloudfront":               run.Miss,
	"X-Cache: MISS, HIT":                                run.Hit,
	"X-Cache: TCP_MISS":                                 run.Miss,
	"X-Cache: sunny":                                    "",
	"X-Cache-Status: EXPIRED":                           run.Miss,
	"X-Cache-Status: UPDATING":                          run.Stale,
	"X-Cache-Status: BYPASS":                            run.Bypass,
	"Cache-Status: Edge; hit":                           run.Hit,
	"Cache-Status: Edge; hit; ttl=-4":                   run.Stale,
	"Cache-Status: Edge; fwd=uri-miss; stored":          run.Miss,
	"Cache-Status: Edge; fwd=uri-miss; collapsed":       run.Waited,
	"Cache-Status: Edge; fwd=stale; collapsed=?0":       run.Miss,
	"Cache-Status: Edge; fwd=bypass":                    run.Bypass,
	"Cache-Status: Shield; hit, Edge; fwd=miss":         run.Hit,
	"Cache-Status: hit":                                 "", // a cache of that name
	`Cache-Status: Edge; fwd=miss; key="/a;hit;b"`:      run.Miss,
	`Cache-Status: Edge; detail="a, \"b"; fwd=uri-miss`: run.Miss,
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
		if outcome := outcomeFromHeaders(headerOf(line)); !slices.Contains([]run.Outcome{"", run.Hit, run.Waited, run.Stale, run.Early, run.Miss, run.Bypass}, outcome) {
			t.Errorf("a header gave the outcome %q", outcome)
		}
	})
}

func TestClassify(t *testing.T) {
	const failed = `Get "http://a.test/?key=timeout": `
	for _, row := range []struct {
		result  vegeta.Result
		outcome run.Outcome
		cause   string
	}{
		{vegeta.Result{Code: 200}, bareOK, ""},
		{vegeta.Result{Code: 201}, run.Miss, ""},
		{vegeta.Result{Code: 202}, run.Early, ""},
		{vegeta.Result{Code: 202, Method: "PUT"}, run.Write, ""},
		{vegeta.Result{Code: 302}, run.Unlabelled, ""},
		{vegeta.Result{Code: 404, Headers: headerOf("X-Cache: hit")}, run.Hit, ""},
		{vegeta.Result{Code: 404}, run.ServerError, "404 Not Found"},
		{vegeta.Result{Code: 503, Headers: headerOf("X-Cache: miss")}, run.ServerError, "503 Service Unavailable"},
		{vegeta.Result{Error: failed + "connect: connection refused"}, run.ServerError, "connection refused"},
		{vegeta.Result{Error: failed + "socket: too many open files"}, run.GeneratorError, "too many open files"},
		{vegeta.Result{Error: failed + "something else"}, run.ServerError, "no answer"},
	} {
		outcome, cause := classify(&row.result)
		if outcome != row.outcome || cause != row.cause {
			t.Errorf("%+v: got %s and %q, want %s and %q", row.result, outcome, cause, row.outcome, row.cause)
		}
	}
}

func TestABare200IsAHitOnlyWhereMissesAre201(t *testing.T) {
	var r Recorder
	var arm run.Arm
	r.Add(Sample{Code: 200, Outcome: bareOK})
	r.Fill(&arm, 0, run.BucketWidth)
	testbed.Equal(t, "unlabelled answers", arm.Totals.Outcomes[run.Unlabelled], 1)
	r.Add(Sample{Code: 201, Outcome: run.Miss})
	r.Fill(&arm, 0, run.BucketWidth)
	testbed.Equal(t, "hits", arm.Totals.Outcomes[run.Hit], 1)
}
