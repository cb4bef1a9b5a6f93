package record

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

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
	"Cache-Status: App; hit; ttl=-4, Edge; hit":         run.Hit,
	"Cache-Status: App; fwd=miss; collapsed, Edge; hit": run.Hit,
	"Cache-Status: App; hit, Edge; hit; ttl=-4":         run.Stale,
	"CF-Cache-Status: DYNAMIC":                          run.Bypass,
	"X-Vercel-Cache: PRERENDER":                         run.Hit,
	"X-Nextjs-Cache: STALE":                             run.Stale,
	"X-Proxy-Cache: EXPIRED":                            run.Miss,
	"X-Varnish: 32770":                                  run.Miss,
	"X-Varnish: 32770 3":                                run.Hit,
	"X-Rack-Cache: fresh":                               run.Hit,
	"X-Rack-Cache: stale, valid, store":                 run.Miss,
	"X-Symfony-Cache: GET /a: miss, store":              run.Miss,
	"X-Symfony-Cache: stale/valid/store":                run.Miss,
	"Age: 1":                                            run.Hit,
	"Age: 0":                                            "",
	`Cache-Status: Edge; fwd=miss; key="/a;hit;b"`:      run.Miss,
	`Cache-Status: Edge; detail="a, \"b"; fwd=uri-miss`: run.Miss,
}

func headerOf(lines string) http.Header {
	header := http.Header{}
	for line := range strings.SplitSeq(lines, "\n") {
		name, value, _ := strings.Cut(line, ": ")
		header.Add(name, value)
	}
	return header
}

func labelOf(lines string) run.Outcome {
	outcome, _ := outcomeFromHeaders(headerOf(lines), time.Millisecond)
	return outcome
}

func TestAnOuterCacheOutranksTheHeadersThatItReplays(t *testing.T) {
	for lines, want := range map[string]string{
		"X-Cache: MISS\nX-Varnish: 5 3\nAge: 0":  "hit X-Varnish",
		"X-Cache: waited\nCF-Cache-Status: HIT":  "hit Cf-Cache-Status",
		"X-Cache: HIT\nCF-Cache-Status: DYNAMIC": "hit X-Cache",
		"X-Cache: MISS\nX-Varnish: 5\nAge: 0":    "miss X-Cache",
		"X-Cache: MISS\nAge: 3":                  "hit Age",
		"X-Cache: MISS\nAge: 2":                  "miss X-Cache", // no older than the slow request itself
		"X-Cache: STALE\nAge: 90":                "stale X-Cache",
	} {
		outcome, name := outcomeFromHeaders(headerOf(lines), 2*time.Second)
		testbed.Equal(t, lines, string(outcome)+" "+name, want)
	}
	for _, known := range cacheHeaders {
		testbed.Equal(t, "a header's spelling", known.name, http.CanonicalHeaderKey(known.name))
	}
}

func TestOutcomeFromHeaders(t *testing.T) {
	for line, want := range labels {
		testbed.Equal(t, line, labelOf(line), want)
	}
}

func FuzzOutcomeFromHeaders(f *testing.F) {
	for line := range labels {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if outcome := labelOf(line); !slices.Contains([]run.Outcome{"", run.Hit, run.Waited, run.Stale, run.Early, run.Miss, run.Bypass}, outcome) {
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
		{vegeta.Result{Error: failed + "tls: failed to verify certificate: x509: certificate has expired or is not yet valid: current time 10:00"}, run.ServerError,
			"TLS handshake failed: x509: certificate has expired or is not yet valid"},
		{vegeta.Result{Error: failed + "remote error: tls: certificate required"}, run.ServerError, "TLS handshake failed: tls: certificate required"},
		{vegeta.Result{Error: "TLS handshake failed: tls: certificate required"}, run.ServerError, "TLS handshake failed: tls: certificate required"},
		{vegeta.Result{Error: failed + "something else"}, run.ServerError, "no answer"},
	} {
		sample := SampleOf(&row.result, time.Time{})
		outcome, cause := sample.Outcome, sample.Cause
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
