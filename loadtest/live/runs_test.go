package live

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

// quietAfter checks that the service got no request that the ended run did not count.
func (s *service) quietAfter(r *liveRun) {
	s.Helper()
	testbed.Eventually(s, "the run ends", r.ended)
	if got, sent := s.load.Load(), r.arms[0].Totals.Requests+r.arms[1].Totals.Requests; got == 0 || got > sent {
		s.Errorf("the service got %d requests from a run that sent %d", got, sent)
	}
}

func TestLoadStopsWhenTheLastViewerLeaves(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	r := s.startUnwatched(gentle)
	_, firstLeaves := s.watch(r)
	next, lastLeaves := s.watch(r)

	firstLeaves()
	testbed.Eventually(t, "one viewer is left", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.viewers == 1
	})
	for wellPast := r.lanes[0].Elapsed() + viewerGrace + time.Second; r.lanes[0].Elapsed() < wellPast; {
		if ended := next().Ended; ended != "" {
			t.Fatalf("%s, with a viewer left", ended)
		}
	}

	lastLeaves()
	s.quietAfter(r)
	next, _ = s.watch(r)
	testbed.Equal(t, "why it ended", next().Ended, errNoViewer.Error())
}

func TestRunThatNobodyWatchesStops(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	r := s.startUnwatched(gentle)
	s.quietAfter(r)
	next, _ := s.watch(r)
	testbed.Equal(t, "why it ended", next().Ended, errNoViewer.Error())
}

func TestRunStopsAtTheTimeLimit(t *testing.T) {
	t.Parallel()
	testbed.Equal(t, "the limit outside tests", New(Config{}).timeLimit, maxDuration)
	s := serve(t, embedded, func(p *Page, _ *http.Server) { p.timeLimit = time.Second })
	r := s.start(gentle)
	next, _ := s.watch(r)
	last := lastFrame(t, next)
	testbed.Equal(t, "why it ended", last.Ended, errTimeUp.Error())
	testbed.Equal(t, "its length", last.ElapsedMS, 1000)
	s.quietAfter(r)
	testbed.Contains(t, s.post(http.StatusConflict, r.path("controls"), "rate=30").Error, "the run has ended")
}

func TestRunsAtOnceAreLimited(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	oldest := s.start(gentle)
	for range maxRuns - 2 {
		s.start(gentle)
	}
	newest := s.start(gentle)
	testbed.Contains(t, s.post(http.StatusTooManyRequests, "/live/runs", gentle).Error, "the limit")

	// Stopping one makes room, and only ended runs are forgotten.
	firstToEnd := newest
	for range keptRuns - maxRuns + 1 {
		s.post(http.StatusNoContent, newest.path("stop"), "")
		newest = s.start(gentle)
	}
	testbed.Contains(t, s.post(http.StatusNotFound, firstToEnd.path("save"), "").Error, "no such run")
	s.post(http.StatusNoContent, oldest.path("expire"), "")
}

func TestViewersAndChangesAreLimited(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	r := s.start(gentle)
	for range maxViewers - 1 {
		s.watch(r)
	}
	testbed.Contains(t, s.get(http.StatusTooManyRequests, r.path("frames?width=600")).Error, "viewers")

	for range maxChanges {
		s.post(http.StatusNoContent, r.path("controls"), gentle)
	}
	testbed.Contains(t, s.post(http.StatusTooManyRequests, r.path("expire"), "").Error, "start a new one")
	s.post(http.StatusNoContent, r.path("stop"), "")
}

func TestCloseEndsRunsAndRefusesNewOnes(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	r := s.start(gentle)
	s.watch(r)
	s.awaitMore(r, 1, run.Hit)
	s.page.Close()
	testbed.Equal(t, "ended", r.ended(), true)
	s.quietAfter(r)
	testbed.Contains(t, s.post(http.StatusServiceUnavailable, "/live/runs", gentle).Error, "shutting down")
}

func TestLoadGoesToTheListener(t *testing.T) {
	for listener, want := range map[string]string{
		"127.0.0.1:81": "http://127.0.0.1:81", "0.0.0.0:81": "http://127.0.0.1:81", "[::]:81": "http://127.0.0.1:81", "[::1]:81": "http://[::1]:81",
	} {
		testbed.Equal(t, listener, ownURL(netip.MustParseAddrPort(listener)), want)
	}
}

func TestOtherWebsitesAreRefused(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	r := s.start(gentle)
	for _, headers := range [][]string{
		{"Origin", "https://elsewhere.example"},
		{"Origin", "null"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Sec-Fetch-Site", "same-site"}, // another port of this machine
		{"Host", "elsewhere.example", "Origin", "http://elsewhere.example", "Sec-Fetch-Site", "same-origin"},
	} {
		s.post(http.StatusForbidden, "/live/runs", gentle, headers...)
		s.post(http.StatusForbidden, r.path("controls"), "rate=30", headers...)
		for _, action := range []string{"expire", "faults/redis?on=true", "stop", "save"} {
			s.post(http.StatusForbidden, r.path(action), "", headers...)
		}
	}
	for _, path := range []string{"/", "/live/reports", r.path("frames?width=600")} {
		testbed.Contains(t, s.get(http.StatusForbidden, path, "Host", "elsewhere.example").Error, "--allow-host")
	}
	// Any site can cause a GET, or put the page in a frame.
	for _, path := range []string{"/live/runs", r.path("expire"), r.path("stop"), r.path("save")} {
		s.get(http.StatusMethodNotAllowed, path)
	}
	testbed.Contains(t, s.get(http.StatusOK, "/").Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")

	testbed.Equal(t, "marks", len(r.lanes[0].Snapshot(0).Marks), 0)
	testbed.Equal(t, "ended", r.ended(), false)
	s.post(http.StatusCreated, "/live/runs", gentle, "Origin", s.url, "Sec-Fetch-Site", "same-origin")
}

func TestBadInputIsExplained(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	r := s.start(gentle)
	for form, want := range map[string]string{
		"rate=2001":                         "rate must be a number from 10 to 2,000 req/s",
		"rate=0":                            "rate must be",
		"rate=NaN":                          "rate must be",
		"rate=Inf":                          "rate must be",
		"rate=":                             "rate must be",
		"ttl=3s":                            `ttl must be a number from 0.1 to 30 s, not "3s"`,
		"load_time=-1":                      "load_time must be",
		"beta=11":                           "beta must be",
		"writes=51":                         "writes must be",
		"left=quick":                        "probabilistic", // among the valid names
		"target=" + s.url:                   `no control named "target"`,
		"duration=3600":                     `no control named "duration"`,
		"rate=%zz":                          "cannot be read",
		strings.Repeat("x", maxBodyBytes+1): "too large",
	} {
		testbed.Contains(t, s.post(http.StatusBadRequest, "/live/runs", form).Error, want)
		testbed.Contains(t, s.post(http.StatusBadRequest, r.path("controls"), form).Error, want)
	}
	testbed.Contains(t, s.post(http.StatusUnsupportedMediaType, "/live/runs", `{"rate":20}`, "Content-Type", "application/json").Error, formType)
	testbed.Contains(t, s.post(http.StatusConflict, r.path("controls"), "left=locked").Error, "needs a new run")
	testbed.Contains(t, s.post(http.StatusNotFound, r.path("faults/fire"), "on=true").Error, "redis and database")
	testbed.Contains(t, s.post(http.StatusBadRequest, r.path("faults/redis"), "on=maybe").Error, "true or false")
	testbed.Contains(t, s.post(http.StatusNotFound, "/live/runs/none/stop", "").Error, "no such run")
	testbed.Contains(t, s.get(http.StatusBadRequest, r.path("frames?width=wide")).Error, "whole number")
	testbed.Contains(t, s.get(http.StatusBadRequest, "/live/command?rate=1").Error, "rate must be")
	testbed.Equal(t, "marks", len(r.lanes[0].Snapshot(0).Marks), 0)
}
