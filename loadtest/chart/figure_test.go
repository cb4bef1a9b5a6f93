package chart

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
)

func pictureOf(arms ...run.Arm) *Figure {
	measured := &run.Run{Environment: run.Environment{Redis: storage.Embedded, Database: storage.Embedded}}
	return Comparison(measured, SharedAxes(arms...), arms...)
}

func TestUserTextStaysText(t *testing.T) {
	const hostile = `"></text><script>&`
	arm := armOf(time.Second, allHits)
	arm.Name, arm.Marks = hostile, []run.Mark{{Label: hostile + "\x00"}}
	for _, f := range []*Figure{
		pictureOf(arm),
		Bars(finding.Bars{Title: hostile, Unit: hostile, Bars: []finding.Bar{{Label: hostile}}}, 400),
		Curves(finding.Curves{Title: hostile, XLabel: hostile, Curves: []finding.Curve{{Label: hostile}}}, 400),
	} {
		wantTexts(t, f, hostile)
		if strings.Contains(string(f.SVG()), "<script") {
			t.Errorf("markup got through: %s", f.SVG())
		}
	}
}

func TestFooterGivesBackendsAndLag(t *testing.T) {
	arm := armOf(time.Second, allHits)
	arm.Totals.Lagged, arm.Totals.LagP99MS = true, 80
	all := strings.Join(texts(t, pictureOf(arm)), " ")
	for _, want := range []string{"Redis: embedded", arm.Settings.String(), arm.Workload.String(), "generator lagged", "80 ms"} {
		if !strings.Contains(all, want) {
			t.Errorf("no %q in %q", want, all)
		}
	}
}

func TestComparisonKeepsEveryLabelInside(t *testing.T) {
	var arms []run.Arm
	for i := range 13 {
		arm := armOf(3*time.Second, stampedes)
		arm.Name = fmt.Sprint(i, strings.Repeat("-long", 3*i))
		arm.Marks = []run.Mark{{Label: arm.Name, StartMS: 2900, EndMS: 9000}}
		arms = append(arms, arm)
		f := pictureOf(arms...)
		for _, l := range f.labels {
			width := l.style.width(l.text)
			if left := l.at.x - float64(l.style.anchor)*width; left < 0 || left+width > f.width+1 || l.at.y > f.height {
				t.Fatalf("with %d arms, %q leaves the picture", len(arms), l.text)
			}
		}
	}
}

func TestPNGIsSmallAndKeepsARareColour(t *testing.T) {
	arm := armOf(30*time.Second, stampedes)
	arm.Buckets[20].Outcomes = outcomes{run.Hit: 49, run.Stale: 1}
	var file bytes.Buffer
	if err := pictureOf(arm).PNG(&file); err != nil {
		t.Fatal(err)
	}
	if file.Len() > 40_000 {
		t.Errorf("the PNG has %d bytes", file.Len())
	}
	decoded, err := png.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	img := decoded.(*image.Paletted)
	if !slices.ContainsFunc(img.Pix, func(i uint8) bool { return difference(img.Palette[i], purple) == 0 }) {
		t.Error("no dot has the colour of stale")
	}
}

func TestBarsAreInProportion(t *testing.T) {
	f := Bars(finding.Bars{Bars: []finding.Bar{{Value: 20_000}, {Value: 5000}, {Value: math.NaN()}}}, 400)
	wantTexts(t, f, "20,000", "5,000", "unknown")
	bars := pathsOf(f, shape{kind: filled, color: blue})
	if ratio := bars[0][1].x / bars[1][1].x; math.Abs(ratio-4) > 0.01 {
		t.Errorf("the first bar is %v times the second, want 4", ratio)
	}
}

func TestCurvesKeepASpikeAmongZerosOnALogScale(t *testing.T) {
	curve := finding.Curve{X: make([]float64, 50_000), Y: make([]float64, 50_000)}
	for i := range curve.X {
		curve.X[i] = float64(i)
	}
	curve.Y[7], curve.Y[9], curve.Y[31_337] = math.Inf(1), 2, 100_000
	f := Curves(finding.Curves{LogY: true, Curves: []finding.Curve{curve}}, 400)

	wantTexts(t, f, "100k")
	if slices.Contains(texts(t, f), "1") {
		t.Error("the edge on which the zeros lie is labelled 1")
	}
	var heights []float64
	for _, p := range pathsOf(f, shape{kind: solid, color: curveColors[0]})[0] {
		heights = append(heights, p.y)
	}
	if rise := slices.Max(heights) - slices.Min(heights); len(heights) > 50 || rise != curvesHeight {
		t.Errorf("the line has %d points and rises %v pixels, want a few and %d", len(heights), rise, curvesHeight)
	}
}

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{Number(2003), "2,003"}, {Number(2), "2"}, {Number(2.5912), "2.59"}, {Number(0.000123456), "0.000123"},
		{Millis(0.412), "0.41 ms"}, {Millis(501.7), "502 ms"}, {Millis(1250), "1.25 s"}, {Count(1, "error"), "1 error"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
