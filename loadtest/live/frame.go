package live

import (
	"cmp"
	"context"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/run"
)

const window = 30 * time.Second

// frame is all that a browser needs to show a run at one moment.
type frame struct {
	Setup  setup    `json:"setup"`
	Faults []string `json:"faults"`
	Ended  string   `json:"ended,omitempty"` // why; set in the last frame

	ElapsedMS int64 `json:"elapsed_ms"`
	FromMS    int64 `json:"from_ms"`
	ToMS      int64 `json:"to_ms"`
	// The ends of the time axis, as shares of a chart's width.
	Left  float64 `json:"left"`
	Right float64 `json:"right"`

	Lanes [2]laneFrame `json:"lanes"`
}

type laneFrame struct {
	SVG     template.HTML `json:"svg"`
	Figures figures       `json:"figures"`
	Warning string        `json:"warning"`
	// Buckets has the numbers of each bucket that is new or changed, by its start.
	Buckets map[int64]string `json:"buckets"`
}

// figures sum up a lane since its start.
type figures struct {
	Loads    string `json:"loads"`
	HitRatio string `json:"hits"`
	P99      string `json:"p99"`
	Waited   string `json:"waited"`
	Failed   string `json:"failed"`
	Outdated string `json:"outdated"`
}

// viewer draws a run for one browser, and remembers which buckets it has.
type viewer struct {
	run   *liveRun
	width int
	sent  [2]map[int64]string
}

func (v *viewer) nextFrame() frame {
	var f frame
	if v.run.ended() { // before the snapshots, so that the last frame is complete
		f.Ended = context.Cause(v.run.sending).Error()
	}
	f.Setup, f.Faults = v.run.state()
	elapsed := v.run.lanes[0].Elapsed()
	// Whole buckets, so that bars keep their shape while the window moves.
	to := max(window, elapsed.Truncate(run.BucketWidth)+run.BucketWidth)
	from := to - window
	f.ElapsedMS, f.FromMS, f.ToMS = elapsed.Milliseconds(), from.Milliseconds(), to.Milliseconds()
	left, right := chart.DataEdges(v.width)
	f.Left, f.Right = float64(left)/float64(v.width), float64(right)/float64(v.width)

	arms := v.run.arms[:]
	if f.Ended == "" {
		arms = []run.Arm{v.run.lanes[0].Snapshot(from), v.run.lanes[1].Snapshot(from)}
	}
	axes := chart.WindowAxes(from, to, arms...)
	for i, arm := range arms {
		f.Lanes[i] = laneFrame{
			SVG: chart.Strips(arm, axes, v.width).SVG(), Figures: figuresOf(arm.Totals),
			Warning: chart.LagWarning(arm), Buckets: v.changedBuckets(i, arm.Buckets, f.FromMS),
		}
	}
	return f
}

// changedBuckets describes the buckets in the window that are new or have changed since the last
// frame.
func (v *viewer) changedBuckets(lane int, buckets []run.Bucket, fromMS int64) map[int64]string {
	all, changed := make(map[int64]string, len(v.sent[lane])), map[int64]string{}
	for _, b := range buckets {
		if b.StartMS < fromMS {
			continue
		}
		all[b.StartMS] = describe(b)
		if all[b.StartMS] != v.sent[lane][b.StartMS] {
			changed[b.StartMS] = all[b.StartMS]
		}
	}
	v.sent[lane] = all
	return changed
}

// describe gives a bucket's numbers, in a few lines.
func describe(b run.Bucket) string {
	when := fmt.Sprintf("At %.1f s", float64(b.StartMS)/1000)
	if b.Unfinished {
		when += ", unfinished"
	}
	var counts []string
	for _, outcome := range run.Outcomes {
		if n := b.Outcomes[outcome]; n > 0 {
			counts = append(counts, count(n)+" "+strings.ReplaceAll(string(outcome), "_", " "))
		}
	}
	lines := []string{when, cmp.Or(strings.Join(counts, ", "), "no answers")}
	if b.Outdated > 0 {
		lines = append(lines, chart.Count(b.Outdated, "outdated read"))
	}
	lines = append(lines, chart.Count(b.Loads, "load")+" began, "+count(b.InFlight)+" in flight")
	if b.P99MS > 0 {
		lines = append(lines, "p50 "+chart.Millis(b.P50MS)+", p99 "+chart.Millis(b.P99MS))
	}
	return strings.Join(lines, "\n")
}

// notYet stands for a figure with nothing to measure it on.
const notYet = "–"

func figuresOf(totals run.Totals) figures {
	f := figures{
		Loads: count(*totals.OriginLoads), Waited: count(*totals.Waited), Outdated: count(*totals.OutdatedReads),
		Failed: count(totals.Outcomes[run.ServerError]), HitRatio: notYet, P99: notYet,
	}
	n := totals.Outcomes
	hits := n[run.Hit] + n[run.Stale] + n[run.Early]
	if reads := hits + n[run.Waited] + n[run.Miss] + n[run.Bypass] + n[run.ServerError]; reads > 0 {
		f.HitRatio = chart.Share(hits, reads)
	}
	if totals.Steady.Count > 0 {
		f.P99 = chart.Millis(totals.Steady.P99MS)
	}
	return f
}

func count(n int64) string { return chart.Number(float64(n)) }
