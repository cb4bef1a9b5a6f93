//go:build linux && soak

package system

import (
	"bufio"
	"flag"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
)

var (
	rateRound     = flag.Duration("rate.round", 5*time.Second, "the length of each round against Vegeta's CLI")
	reportResults = flag.Int("report.results", 1_000_000, "how many of Vegeta's results to draw")
)

var encoders = map[string]func(io.Writer) vegeta.Encoder{"gob": vegeta.NewEncoder, "json": vegeta.NewJSONEncoder, "csv": vegeta.NewCSVEncoder}

// Both tools run as processes, with as many clients, and write every result to a file.
func TestSoakRunnerKeepsUpWithVegeta(t *testing.T) {
	const rounds, clients = 7, "32"
	url := serve(t, storage.Addresses{}, 1, "--ttl", "1h", "--load-time", "0")[0].URL + "/memory"
	answersPerSecond := func(path string) float64 {
		return float64(open(t, path).Arms[0].Totals.Codes[http.StatusOK]) / rateRound.Seconds()
	}
	var ours, theirs []float64
	tools := []func(){
		func() {
			_, dir := saved(t, "attack", "--url", url, "--clients", clients, "--duration", rateRound.String())
			ours = append(ours, answersPerSecond(dir))
		},
		func() {
			path := filepath.Join(t.TempDir(), "results.bin")
			cmd := command(t, vegetaCLI(t), "attack", "-rate=0", "-workers="+clients, "-max-workers="+clients, "-duration="+rateRound.String(), "-output="+path)
			cmd.Stdin = strings.NewReader("GET " + url + "\n")
			succeed(t, cmd)
			theirs = append(theirs, answersPerSecond(path))
		},
	}
	for round := range rounds {
		tools[round%2]()
		tools[1-round%2]()
	}
	t.Logf("stampede: median %.0f req/s of %.0f", run.Median(ours), ours)
	t.Logf("vegeta:   median %.0f req/s of %.0f", run.Median(theirs), theirs)
	t.Logf("ratio %.3f", run.Median(ours)/run.Median(theirs))
	if run.Median(ours) < run.Median(theirs) {
		t.Error("the runner is slower than Vegeta's CLI")
	}
}

func TestSoakReportDrawsAMillionResults(t *testing.T) {
	for format, newEncoder := range encoders {
		t.Run(format, func(t *testing.T) {
			file, err := os.Create(filepath.Join(t.TempDir(), "results"))
			testbed.Must(t, err)
			buffer := bufio.NewWriter(file)
			writeResults(t, newEncoder(buffer), *reportResults)
			testbed.Must(t, buffer.Flush())
			testbed.Must(t, file.Close())

			out := t.TempDir()
			cmd := command(t, stampede(t), "report", file.Name(), "--out", out)
			began := time.Now()
			succeed(t, cmd)
			took, peakMB := time.Since(began), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss*1024/1e6
			t.Logf("%d results: %.1f s (%.1f s of CPU), peak RSS %d MB", *reportResults, took.Seconds(),
				(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), peakMB)
			testbed.Equal(t, "requests", open(t, out).Arms[0].Totals.Requests, int64(*reportResults))
			if took > 10*time.Second || peakMB > 200 {
				t.Error("want under 10 s and 200 MB")
			}
		})
	}
}

// writeResults makes up ten minutes of results, with the bodies and headers
// that Vegeta's CLI keeps.
func writeResults(t *testing.T, encode vegeta.Encoder, count int) {
	random, began := rand.New(rand.NewPCG(1, 0)), time.Now()
	result := vegeta.Result{
		Method: http.MethodGet, URL: "http://127.0.0.1:8080/simple",
		Body:    []byte(`{"id":1,"version":1,"name":"Item 1","price_cents":100,"final_price_cents":100,"variants":0,"reviews":0,"attributes":0}`),
		Headers: http.Header{"Content-Type": {"application/json"}, "Content-Length": {"119"}, "Date": {began.Format(http.TimeFormat)}},
	}
	for i := range count {
		at := 10 * time.Minute / time.Duration(count) * time.Duration(i)
		result.Seq, result.Timestamp = uint64(i), began.Add(at)
		result.Code, result.Latency = http.StatusOK, time.Duration(random.ExpFloat64()*float64(time.Millisecond))
		result.Headers.Set("X-Cache", "hit")
		if at%(3500*time.Millisecond) < 500*time.Millisecond {
			result.Code, result.Latency = http.StatusCreated, result.Latency+500*time.Millisecond
			result.Headers.Set("X-Cache", "miss")
		}
		testbed.Must(t, encode(&result))
	}
}
