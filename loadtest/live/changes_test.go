package live

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/sandbox"
	"github.com/stampede/stampede/loadtest/traffic"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
)

func marksOf(arm run.Arm) string {
	var labels []string
	for _, mark := range arm.Marks {
		labels = append(labels, mark.Label)
	}
	return strings.Join(labels, "; ")
}

// A busy machine may cause a bypass or a slow answer anywhere, so this test
// looks at what the bystanders can do while the fault lasts.
func TestFaultsTouchOnlyTheirRun(t *testing.T) {
	t.Parallel()
	lab.OnBoth(t, func(t *testing.T, addresses storage.Addresses) {
		backends := embedded
		if addresses.Redis != "" {
			backends = lab.Open(t, addresses)
		}
		s := serve(t, backends)
		const form = gentle + "&ttl=30&right=locked"
		faulty, bystander := s.start(form), s.start(form)
		s.awaitMore(faulty, 3, run.Hit)
		s.awaitMore(bystander, 3, run.Hit)

		s.post(http.StatusNoContent, faulty.path("faults/redis"), "on=true")
		s.awaitMore(faulty, 5, run.Bypass)
		s.awaitMore(bystander, 5, run.Hit)
		testbed.Eventually(t, "another client gets a hit", func() bool { return testbed.Get(t, s.url+"/simple/7").Cache() == "hit" })
		testbed.Contains(t, s.post(http.StatusConflict, faulty.path("expire"), "").Error, "while Redis is cut")
		s.post(http.StatusNoContent, faulty.path("faults/redis"), "on=false")
		s.awaitMore(faulty, 5, run.Hit)

		misses := bystander.seen(1, run.Miss)
		s.post(http.StatusNoContent, faulty.path("faults/database"), "on=true")
		s.post(http.StatusNoContent, faulty.path("expire"), "")
		testbed.Eventually(t, "the expired key is loaded slowly", func() bool {
			return missedSinceLastMark(faulty, func(ms float64) bool { return ms > 950 })
		})
		if bystander.lanes[1].Elapsed().Seconds() < 30 { // later, its TTL explains a miss
			testbed.Equal(t, "the other run's misses", bystander.seen(1, run.Miss), misses)
		}
		testbed.Equal(t, "the other run's marks", marksOf(bystander.lanes[1].Snapshot(0)), "")
		testbed.Equal(t, "marks", marksOf(faulty.lanes[1].Snapshot(0)), "Redis cut; database +1s; key expired")

		testbed.Eventually(t, "the other run loads without the added second", func() bool {
			s.post(http.StatusNoContent, bystander.path("expire"), "")
			s.awaitMore(bystander, 8, run.Hit)
			return missedSinceLastMark(bystander, func(ms float64) bool { return ms < 950 })
		})
	})
}

// missedSinceLastMark looks in the right lane for a miss in a bucket whose p99 matches.
func missedSinceLastMark(r *liveRun, matches func(ms float64) bool) bool {
	arm := r.lanes[1].Snapshot(0)
	since := arm.Marks[len(arm.Marks)-1].StartMS - run.BucketWidth.Milliseconds()
	return slices.ContainsFunc(arm.Buckets, func(b run.Bucket) bool {
		return b.StartMS >= since && b.Outcomes[run.Miss] > 0 && matches(b.P99MS)
	})
}

func TestUnconfirmedFaultStaysMarked(t *testing.T) {
	t.Parallel()
	var failing atomic.Bool
	s := serve(t, embedded, func(_ *Page, server *http.Server) {
		routes := server.Handler
		server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if failing.Load() && r.URL.Path == sandbox.ControlPath {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			routes.ServeHTTP(w, r)
		})
	})
	r := s.start(gentle)
	next, _ := s.watch(r)
	failing.Store(true)
	for _, form := range []string{"on=true", "on=false"} {
		testbed.Contains(t, s.post(http.StatusServiceUnavailable, r.path("faults/redis"), form).Error, "may not have reached both lanes")
		_, active := r.state()
		testbed.Equal(t, "faults after "+form, strings.Join(active, " "), redisFault)
	}
	failing.Store(false)
	s.post(http.StatusNoContent, r.path("faults/redis"), "on=false")
	r.finish()
	testbed.Equal(t, "faults at the end", len(lastFrame(t, next).Faults), 0)
}

func TestControlsReachBothLanes(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	r := s.start(gentle + "&ttl=30&right=locked")
	s.awaitMore(r, 3, run.Hit)

	s.post(http.StatusNoContent, r.path("controls"), "ttl=0.1")
	s.post(http.StatusNoContent, r.path("expire"), "")
	s.awaitMore(r, 6, run.Miss) // with the first TTL, that would take minutes
	s.post(http.StatusNoContent, r.path("controls"), "rate=50&writes=20")
	s.awaitMore(r, 2, run.Write)
	for _, lane := range r.lanes {
		testbed.Eventually(t, "a bucket holds the new rate", func() bool {
			return slices.ContainsFunc(lane.Snapshot(0).Buckets, func(b run.Bucket) bool { return requestsIn(b) == 5 })
		})
		testbed.Equal(t, "marks", marksOf(lane.Snapshot(0)), "TTL 0.1 s; key expired; Rate 50 req/s, Writes 20 %")
	}
}

func requestsIn(b run.Bucket) (requests int64) {
	for _, n := range b.Codes {
		requests += n
	}
	return requests
}

func TestEveryStrategyRunsInALane(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	page := s.get(http.StatusOK, "/").Body
	for _, profile := range cache.Profiles() {
		name := string(profile.Strategy)
		testbed.Equal(t, "lanes that offer "+name, strings.Count(page, ">"+name+"</option>"), 2)
		testbed.Equal(t, "sentences on "+name, strings.Count(profile.How+" ", ". "), 2)

		r := s.start(gentle + "&left=" + name + "&right=" + name)
		s.post(http.StatusNoContent, r.path("controls"), "ttl=2")
		s.post(http.StatusNoContent, r.path("expire"), "")
		testbed.Eventually(t, name+" loads", func() bool { return r.seen(0, run.Miss) > 0 })
		s.post(http.StatusNoContent, r.path("stop"), "")
		next, _ := s.watch(r)
		testbed.Contains(t, string(next().Lanes[0].SVG), `aria-label="`+name+": ")
	}
}

func TestEveryEndOfEveryControlIsAValidRun(t *testing.T) {
	for _, k := range knobs {
		for _, value := range []float64{k.Min, k.Max} {
			s, err := firstSetup(run.DefaultSettings()).with(url.Values{k.Name: {strconv.FormatFloat(value, 'f', -1, 64)}})
			testbed.Must(t, err)
			testbed.Must(t, traffic.Check(s.workload(maxDuration)))
			for _, profile := range cache.Profiles() {
				testbed.Must(t, caches.CheckFor(s.settings(), profile.Strategy))
			}
		}
	}
}

func TestCommandEqualsTheForm(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	for form, want := range map[string]string{
		"": "stampede attack simple probabilistic",
		"left=swr&right=swr&rate=100&writes=0.7&ttl=1.5&load_time=20&beta=2": "stampede attack swr --rate 100 --writes 0.007 --ttl 1.5s --load-time 20ms --beta 2",
	} {
		testbed.Equal(t, "command", decode[struct{ Command string }](t, s.get(http.StatusOK, "/live/command?"+form).Body).Command, want)
	}
}
