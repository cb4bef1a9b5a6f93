package chart

import (
	"encoding/xml"
	"slices"
	"testing"
	"time"

	"github.com/stampede/stampede/loadtest/run"
)

type outcomes = map[run.Outcome]int64

// armOf builds an arm whose bucket i has the given outcomes, with the service's own codes.
func armOf(length time.Duration, at func(i int) outcomes) run.Arm {
	arm := run.Arm{
		Name: "simple", Strategy: "simple", Settings: new(run.DefaultSettings()), WarmupMS: 1000,
		Workload: run.Workload{Rate: 500, Duration: length, Keys: 1},
		Totals:   run.Totals{Codes: map[int]int64{}, Outcomes: outcomes{}, OriginLoads: new(int64)},
	}
	for i := range int(length / run.BucketWidth) {
		b := run.Bucket{StartMS: int64(i) * bucketMS, Outcomes: at(i), P50MS: 0.4, P99MS: 1 + float64(i%5)}
		if b.InFlight = b.Outcomes[run.Miss]; b.InFlight > 0 {
			b.P99MS = 500
		}
		for outcome, n := range b.Outcomes {
			arm.Totals.Requests += n
			arm.Totals.Outcomes[outcome] += n
			arm.Totals.Codes[usualCodes[outcome]] += n
		}
		*arm.Totals.OriginLoads += b.InFlight
		arm.Buckets = append(arm.Buckets, b)
	}
	return arm
}

func allHits(int) outcomes { return outcomes{run.Hit: 50} }

// stampedes misses for half a second in every four.
func stampedes(i int) outcomes {
	if i%40 < 5 {
		return outcomes{run.Miss: 50}
	}
	return allHits(i)
}

func alone(arm run.Arm) *Figure { return Strips(arm, SharedAxes(arm), 500) }

// texts parses the figure's SVG, and returns what a reader sees in it.
func texts(t *testing.T, f *Figure) []string {
	t.Helper()
	var svg struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(f.SVG()), &svg); err != nil {
		t.Fatalf("the SVG is not well formed: %v", err)
	}
	return svg.Texts
}

func wantTexts(t *testing.T, f *Figure, wanted ...string) {
	t.Helper()
	got := texts(t, f)
	for _, want := range wanted {
		if !slices.Contains(got, want) {
			t.Errorf("no label %q among %q", want, got)
		}
	}
}

// pathsOf returns the paths of the first shape that matches.
func pathsOf(f *Figure, like shape) [][]point {
	for _, s := range f.shapes {
		if s.kind == like.kind && s.color == like.color {
			return s.paths
		}
	}
	return nil
}
