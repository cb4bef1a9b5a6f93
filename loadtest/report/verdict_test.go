package report

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

// fiveWritten is a run with writes, in which leased is the best of the safe strategies.
func fiveWritten() *run.Run {
	measured := runOf(armOf("simple", 2003), armOf("memory", 9), armOf("leased", 400), armOf("hybrid", 900), armOf("direct", 15_000))
	for i := range measured.Arms {
		arm := &measured.Arms[i]
		arm.Workload.Writes = 0.02
		arm.Buckets[0].Outcomes[run.Hit], arm.Buckets[0].Loads = 15_000, *arm.Totals.OriginLoads
	}
	return measured
}

func written(t *testing.T, measured *run.Run) (best, page, terminal string) {
	dir := t.TempDir()
	testbed.Must(t, WriteRun(dir, measured))
	var saved struct{ Best json.RawMessage }
	testbed.Must(t, json.Unmarshal([]byte(read(t, dir, rankingFile)), &saved))
	var out strings.Builder
	Table(&out, measured)
	return strings.Join(strings.Fields(string(saved.Best)), ""), read(t, dir, pageFile), out.String()
}

func TestFiveStrategiesLeadWithTheAnswer(t *testing.T) {
	best, page, terminal := written(t, fiveWritten())
	testbed.Equal(t, "the best", best, `["leased"]`)
	wantInOrder(t, page, "<h1>leased fits this workload best", "<svg", "Hit ratio", apartTitle, "memory", "would save", "<details")
	wantInOrder(t, terminal, "leased fits this workload best", "1. leased", "2. hybrid", apartTitle, "memory can serve outdated reads", "Hit")
}

func TestARefusalComesFirst(t *testing.T) {
	measured := fiveWritten()
	measured.Arms[2].Failures = []string{"Redis: OOM <b>"}
	best, page, terminal := written(t, measured)
	testbed.Equal(t, "the best", best, `[]`)
	wantInOrder(t, page, "<h1>No ranking: Redis: OOM &lt;b&gt;")
	testbed.Equal(t, "the start of "+terminal, strings.HasPrefix(strings.TrimSpace(terminal), "No ranking: Redis: OOM"), true)
	testbed.Equal(t, "a winner is named", strings.Contains(page+terminal, "best"), false)
}

func TestFourStrategiesAreNotRanked(t *testing.T) {
	dir, measured := t.TempDir(), fiveWritten()
	measured.Arms = measured.Arms[:4]
	testbed.Must(t, WriteRun(dir, measured))
	_, err := os.Stat(filepath.Join(dir, rankingFile))
	testbed.Equal(t, fmt.Sprint("ranking.json is missing: ", err), os.IsNotExist(err), true)
}
