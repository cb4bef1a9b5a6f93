package attack

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/traffic"
)

// scripted is a source that ends.
type scripted []traffic.Request

func (s *scripted) Next() (request traffic.Request, ok bool) {
	if ok = len(*s) > 0; ok {
		request, *s = (*s)[0], (*s)[1:]
	}
	return request, ok
}

func TestAnswersAreCountedWhenTheirRequestsWereDue(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Cache", "hit") }))
	defer server.Close()
	arms, err := SideBySide(t.Context(), Plan{
		Target:   &URL{Address: server.URL + "/?key=secret"},
		Workload: run.Workload{Rate: 10, Duration: 400 * time.Millisecond, Keys: 1},
		Traffic:  &scripted{{}, {Due: 210 * time.Millisecond}, {Due: 220 * time.Millisecond}},
	})
	testbed.Must(t, err)
	var hits []int64
	for _, bucket := range arms[0].Buckets {
		hits = append(hits, bucket.Count(run.Hit))
	}
	testbed.Equal(t, "hits by bucket", fmt.Sprint(hits), "[1 0 2 0]")
	testbed.Equal(t, "the URL", arms[0].URL, server.URL+"/?key=REDACTED")
	testbed.Equal(t, "origin loads", arms[0].Totals.OriginLoads, nil)
}
