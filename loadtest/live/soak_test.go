//go:build soak && linux

package live

import (
	"math"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/chromedp"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/loadtest/run"
)

const (
	// compared ends between two of simple's bursts, so that none is half counted.
	compared = 18 * time.Second
	// measured begins once the window is full, when drawing costs most.
	measured = 8 * time.Second
)

// TestSoakDrawing runs the page's defaults with no drawing, and then in a browser.
func TestSoakDrawing(t *testing.T) {
	var drawing threadMeter
	s := serve(t, lab.Open(t, lab.Real(t)), func(_ *Page, server *http.Server) { server.Handler = drawing.around(server.Handler) })
	b := browse(t, s.url, 1280, 1000)
	// Neither run should pay for Chromium's start, or for the first connections to Postgres.
	warmup := s.start("rate=100")
	time.Sleep(3 * time.Second)
	warmup.finish()

	undrawn := s.start("")
	time.Sleep(compared + time.Second)
	undrawn.finish()

	b.click("#start")
	drawn := b.run(s)
	time.Sleep(window - drawn.lanes[0].Elapsed())
	began, serverBefore, browserBefore := time.Now(), drawing.used.Load(), b.cpuSeconds()
	time.Sleep(measured)
	server := 100 * float64(drawing.used.Load()-serverBefore) / float64(time.Since(began))
	browser := 100 * (b.cpuSeconds() - browserBefore) / time.Since(began).Seconds()
	testbed.Equal(t, "status", b.text("#status"), "running")
	drawn.finish()

	t.Logf("share of one core: server's drawing %.1f%%, all of the browser %.1f%%, together %.1f%%", server, browser, server+browser)
	if server <= 0 || browser <= 0 || server+browser >= 15 {
		t.Error("want both measured, and under 15% together")
	}
	for lane := range drawn.arms {
		without, with := countsOf(undrawn.arms[lane]), countsOf(drawn.arms[lane])
		t.Logf("%-13s first %v, not drawn: %+v", drawn.arms[lane].Name, compared, without)
		t.Logf("%-13s first %v, drawn:     %+v", drawn.arms[lane].Name, compared, with)
		testbed.Equal(t, "the generator lagged even with no drawing, so the machine is too busy", undrawn.arms[lane].Totals.Lagged, false)
		testbed.Equal(t, "requests", with.Requests, without.Requests)
		testbed.Equal(t, "failed requests", with.Failed+without.Failed, 0)
		if math.Abs(float64(with.Misses-without.Misses)) > 0.05*float64(without.Misses) {
			t.Error("the misses differ by over 5%")
		}
		// Early refreshes are a matter of chance, and come in clusters.
		if with.Early > 2*without.Early || without.Early > 2*with.Early {
			t.Error("the early refreshes differ by more than chance explains")
		}
	}
}

// counts shows the misses of the warm-up apart, since other work on the machine moves them most.
type counts struct{ Requests, Loads, Misses, OfThemInWarmup, Early, Failed int64 }

func countsOf(arm run.Arm) (c counts) {
	for _, b := range arm.Buckets[:compared/run.BucketWidth] {
		c.Requests += requestsIn(b)
		c.Loads += b.Loads
		c.Misses += b.Outcomes[run.Miss] + b.Outcomes[run.Bypass]
		if b.StartMS < arm.WarmupMS {
			c.OfThemInWarmup = c.Misses
		}
		c.Early += b.Outcomes[run.Early]
		c.Failed += b.Outcomes[run.ServerError] + b.Outcomes[run.GeneratorError]
	}
	return c
}

// cpuSeconds sums all of the browser's processes.
func (b *tab) cpuSeconds() (seconds float64) {
	info, err := chromedp.CallBrowser(b.ctx, systeminfo.GetProcessInfo, cdp.Empty{})
	testbed.Must(b, err)
	for _, process := range info.ProcessInfo {
		seconds += process.CPUTime
	}
	return seconds
}

// threadMeter tells the CPU time of a stream from that of the load in the same
// process, by giving the stream a thread of its own. It misses the part of
// garbage collection that runs in the background.
type threadMeter struct{ used atomic.Int64 }

func (m *threadMeter) around(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/frames") {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			w = meteredWriter{w, m}
		}
		next.ServeHTTP(w, r)
	})
}

// meteredWriter reads its thread's clock at every frame.
type meteredWriter struct {
	http.ResponseWriter
	meter *threadMeter
}

func (w meteredWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w meteredWriter) Write(data []byte) (int, error) {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_THREAD, &usage); err != nil {
		return 0, err
	}
	w.meter.used.Store(usage.Utime.Nano() + usage.Stime.Nano())
	return w.ResponseWriter.Write(data)
}
