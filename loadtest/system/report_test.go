//go:build unix

package system

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage"
)

// fixture is a run as format 1 saved it. Never regenerate it: users hold files like it.
func fixture(t *testing.T) string {
	path, err := filepath.Abs("testdata/format-1/run.json")
	testbed.Must(t, err)
	return path
}

func TestAFormat1RunKeepsOpening(t *testing.T) {
	t.Parallel()
	run, dir := saved(t, "report", fixture(t))
	testbed.Equal(t, "files", fmt.Sprint(filesIn(t, dir)), "[comparison.png locked.csv locked.png report.html run.json simple.csv simple.png]")
	simple, locked := run.Arms[0], run.Arms[1]
	testbed.Equal(t, "the backends", run.Environment.Redis, "embedded")
	testbed.Equal(t, "the settings", simple.Settings.String(), "TTL 3s, load time 200ms")
	testbed.Equal(t, "the workload", simple.Workload.String(), "50 req/s for 500ms, one small item")
	testbed.Equal(t, "simple's codes", fmt.Sprint(simple.Totals.Codes), "map[200:14 201:11]")
	testbed.Equal(t, "its first bucket", fmt.Sprint(simple.Buckets[0].Outcomes, simple.Buckets[0].Loads), "map[miss:5] 5")
	testbed.Equal(t, "locked's loads and waits", fmt.Sprint(*locked.Totals.OriginLoads, *locked.Totals.Waited), "1 10")
}

func TestReportSetsRunsSideBySide(t *testing.T) {
	t.Parallel()
	second := writeFile(t, "second.json", strings.Replace(readFile(t, fixture(t)), `"name":"locked"`, `"name":"tuned"`, 1))
	run, _ := saved(t, "report", filepath.Dir(fixture(t)), second)
	var names []string
	for _, arm := range run.Arms {
		names = append(names, arm.Name)
	}
	testbed.Equal(t, "arms", fmt.Sprint(names), "[format-1-simple locked second.json-simple tuned]")
}

// vegetasCodes counts a result file's status codes with Vegeta's own report.
func vegetasCodes(t *testing.T, path string) map[int]int64 {
	var report struct {
		Codes map[int]int64 `json:"status_codes"`
	}
	testbed.Must(t, json.Unmarshal([]byte(succeed(t, command(t, vegetaCLI(t), "report", "-type=json", path))), &report))
	return report.Codes
}

func TestResultsTravelToVegetaAndBack(t *testing.T) {
	t.Parallel()
	url := serve(t, storage.Addresses{}, 1, "--load-time", "100ms")[0].URL
	agree := func(what string, ours map[int]int64, path string) {
		if theirs := vegetasCodes(t, path); ours[201] == 0 || !maps.Equal(ours, theirs) {
			t.Errorf("%s: we count %v and Vegeta %v", what, ours, theirs)
		}
	}

	run, dir := saved(t, "attack", "simple", "--target", url, "--rate", "100", "--duration", "500ms")
	export := filepath.Join(dir, "simple.bin")
	agree("our export", run.Arms[0].Totals.Codes, export)
	testbed.Contains(t, succeed(t, command(t, vegetaCLI(t), "plot", export)), "simple: OK")

	attack := command(t, vegetaCLI(t), "attack", "-rate=100", "-duration=500ms", "-output=res_simple.bin")
	attack.Stdin = strings.NewReader("GET " + url + "/simple\n")
	succeed(t, attack)
	for _, format := range []string{"gob", "json", "csv"} {
		path := filepath.Join(attack.Dir, "res_simple."+format)
		succeed(t, command(t, vegetaCLI(t), "encode", "-to="+format, "-output="+path, filepath.Join(attack.Dir, "res_simple.bin")))
		run, dir := saved(t, "report", path)
		agree(format, run.Arms[0].Totals.Codes, path)
		testbed.Contains(t, readFile(t, dir, "res_simple.png")[:4], "PNG")
	}
}
