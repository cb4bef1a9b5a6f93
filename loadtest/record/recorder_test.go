package record

import (
	"net/http"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/loadtest/run"
)

func recorded(results ...*vegeta.Result) run.Totals {
	var recorder Recorder
	for _, result := range results {
		recorder.Add(SampleOf(result, result.Timestamp))
	}
	var arm run.Arm
	recorder.Fill(&arm, 0, time.Second)
	return arm.Totals
}

func TestAFailedWriteIsNotReadLatency(t *testing.T) {
	totals := recorded(
		&vegeta.Result{Method: http.MethodGet, Code: 200, Latency: time.Millisecond},
		&vegeta.Result{Method: http.MethodPut, Code: 503, Latency: 5 * time.Second},
	)
	if totals.Steady.MaxMS != 1 || totals.Writes.Count != 1 {
		t.Errorf("reads are %+v and writes %+v", totals.Steady, totals.Writes)
	}
}

func TestOnlyOurOwnInstancesGiveReasons(t *testing.T) {
	failure := func(header http.Header, localPort string) *vegeta.Result {
		return &vegeta.Result{Code: 503, Headers: header, Body: []byte(`{"error": "read tcp 10.0.0.1:` + localPort + `->10.0.0.2:6379: i/o timeout"}`)}
	}
	ours := http.Header{run.InstanceHeader: {"A"}}
	causes := recorded(failure(ours, "40001"), failure(ours, "40002"), failure(nil, "40003")).Errors
	if causes["503 read tcp 10.0.0.2:6379: i/o timeout"] != 2 || causes["503 Service Unavailable"] != 1 {
		t.Errorf("the causes are %v", causes)
	}
}
