package live

import (
	"bufio"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stampede/stampede/handlers"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/sandbox"
	"github.com/stampede/stampede/storage"
)

// embedded backends are shared, because seeding them takes longer than most tests.
var embedded *storage.Backends

func TestMain(m *testing.M) {
	var err error
	if embedded, err = storage.Open(context.Background(), storage.Addresses{}); err != nil {
		panic(err)
	}
	defer embedded.Close()
	m.Run()
}

// service is a page behind the real routes, on a loopback port of its own.
type service struct {
	*testing.T
	page *Page
	url  string
	load atomic.Int64 // requests that runs have sent it
}

// serve calls each adjust before the first request can arrive.
func serve(t *testing.T, backends *storage.Backends, adjust ...func(*Page, *http.Server)) *service {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	settings := run.DefaultSettings()
	instances, err := caches.Open(t.Context(), backends, settings)
	testbed.Must(t, err)
	sandboxes := sandbox.NewRegistry(backends)
	s := &service{T: t, url: "http://" + listener.Addr().String(), page: New(Config{
		Listener: listener.Addr().(*net.TCPAddr).AddrPort(), Environment: run.Environment(backends.Environment), Settings: settings, Results: t.TempDir(),
	})}
	server := handlers.NewServer(handlers.Service{Backends: backends, Settings: settings, Caches: instances, Sandboxes: sandboxes, Page: s.page})
	routes := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(sandbox.Header) != "" && r.URL.Path != sandbox.ControlPath {
			s.load.Add(1)
		}
		routes.ServeHTTP(w, r)
	})
	for _, change := range adjust {
		change(s.page, server)
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	t.Cleanup(func() {
		s.page.Close()
		testbed.Must(t, server.Close())
		serving.Wait()
		sandboxes.Close()
		testbed.Must(t, instances.Close(context.Background()))
	})
	return s
}

// gentle is a form for a run that a busy machine can keep up with.
const gentle = "rate=20&load_time=10"

func (s *service) get(status int, path string, headers ...string) testbed.Reply {
	s.Helper()
	return testbed.Expect(s, status, http.MethodGet, s.url+path, "", headers...)
}

func (s *service) post(status int, path, form string, headers ...string) testbed.Reply {
	s.Helper()
	return testbed.Expect(s, status, http.MethodPost, s.url+path, form, append([]string{"Content-Type", formType}, headers...)...)
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	testbed.Must(t, json.Unmarshal([]byte(text), &value))
	return value
}

// startUnwatched starts a run that soon ends, unless it gets a viewer.
func (s *service) startUnwatched(form string) *liveRun {
	s.Helper()
	return s.page.find(decode[struct{ ID string }](s, s.post(http.StatusCreated, "/live/runs", form).Body).ID)
}

// start starts a run with a viewer who draws nothing.
func (s *service) start(form string) *liveRun {
	s.Helper()
	r := s.startUnwatched(form)
	leave, err := r.watch()
	testbed.Must(s, err)
	s.Cleanup(leave)
	return r
}

func (r *liveRun) path(action string) string { return "/live/runs/" + r.id + "/" + action }

// seen is how many of a lane's requests have had the outcome.
func (r *liveRun) seen(lane int, outcome run.Outcome) int64 {
	return r.lanes[lane].Snapshot(0).Totals.Outcomes[outcome]
}

// awaitMore waits until each lane has had n more requests with the outcome.
func (s *service) awaitMore(r *liveRun, n int64, outcome run.Outcome) {
	s.Helper()
	left, right := r.seen(0, outcome), r.seen(1, outcome)
	testbed.Eventually(s, "both lanes have more of "+string(outcome), func() bool {
		return r.seen(0, outcome) >= left+n && r.seen(1, outcome) >= right+n
	})
}

// watch opens a run's stream of frames, as a browser does.
func (s *service) watch(r *liveRun) (next func() frame, leave func()) {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, s.url+r.path("frames?width=600"), nil)
	testbed.Must(s, err)
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // leave closes it.
	testbed.Must(s, err)
	leave = func() { _ = response.Body.Close() }
	s.Cleanup(leave)
	if response.StatusCode != http.StatusOK {
		s.Fatalf("the stream answered %s", response.Status)
	}
	lines := bufio.NewReader(response.Body)
	return func() frame {
		s.Helper()
		for {
			line, err := lines.ReadString('\n')
			testbed.Must(s, err)
			if data, found := strings.CutPrefix(line, "data: "); found {
				return decode[frame](s, data)
			}
		}
	}, leave
}

// lastFrame reads a stream to its end.
func lastFrame(t testing.TB, next func() frame) (last frame) {
	t.Helper()
	testbed.Eventually(t, "the run ends", func() bool {
		last = next()
		return last.Ended != ""
	})
	return last
}
