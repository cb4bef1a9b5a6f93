package report

import (
	"strings"
	"testing"

	"github.com/stampede/stampede/loadtest/run"
)

func tableOf(arms ...run.Arm) string {
	var out strings.Builder
	Table(&out, runOf(arms...))
	return out.String()
}

func TestTableShowsUnknownAsUnknown(t *testing.T) {
	outside := armOf("nginx", 0)
	outside.Totals.OriginLoads, outside.Totals.PeakLoads, outside.Totals.Waited = nil, nil, nil
	wantInOrder(t, tableOf(armOf("simple", 2003), outside),
		"simple 100% 2,003 1 0 0.4 ms 2 ms 0", "nginx 100% unknown unknown unknown 0.4 ms 2 ms 0")
}

func TestTableHasWriteColumnsOnlyWithWrites(t *testing.T) {
	arm := armOf("memory", 9)
	if table := tableOf(arm); strings.Contains(table, "Outdated") || strings.Contains(table, "Write") {
		t.Errorf("write columns without writes:\n%s", table)
	}
	arm.Workload.Writes, arm.Totals.OutdatedReads = 0.1, new(int64(77))
	arm.Totals.Writes = run.Latency{Count: 1, P50MS: 3}
	wantInOrder(t, tableOf(arm), "Outdated Write", "77 3 ms")
}

func TestTableEndsWithNotesAndCauses(t *testing.T) {
	arm := armOf("locked", 9)
	arm.Notes = []string{"a note\x1b[2J"}
	arm.Totals.Lagged = true
	arm.Totals.Outcomes[run.ServerError], arm.Totals.Outcomes[run.GeneratorError] = 5, 2
	arm.Totals.Errors = map[string]int64{"out of ports": 2, "status 503": 5}

	table := tableOf(arm, armOf("simple", 1))
	wantInOrder(t, table, "2 ms 5 ", "generator lagged", "locked: a note",
		"5 errors of the server, 2 of the generator (5 × status 503; 2 × out of ports)")
	if strings.Contains(table, "\x1b") {
		t.Error("a note can steer the terminal")
	}
}
