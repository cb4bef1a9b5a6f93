// Package report presents runs and findings: as a table for the terminal, as
// pictures, and as pages that need no network.
package report

import (
	"html/template"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/run"
)

const (
	pageFile       = "report.html"
	comparisonFile = "comparison.png"

	// mostNamed is how many arms a heading lists by name.
	mostNamed = 4
)

// WriteRun writes into dir a PNG for each arm, comparison.png and report.html; and
// ranking.json, if the run is one to rank.
func WriteRun(dir string, measured *run.Run) error {
	out := &folder{dir: dir}
	writeArmPictures(out, "", measured)
	if v := verdictOf(measured); v != nil {
		out.write(rankingFile, v.writeJSON)
	}
	out.write(pageFile, page("run.html", runView{measured}))
	return out.err
}

func writeArmPictures(out *folder, subfolder string, measured *run.Run) {
	if len(measured.Arms) == 0 {
		return
	}
	shared := chart.SharedAxes(measured.Arms...)
	for _, arm := range measured.Arms {
		axes := shared
		if measured.Experiment != "" { // Its arms may differ a hundredfold in rate or length.
			axes = chart.SharedAxes(arm)
		}
		out.write(path.Join(subfolder, arm.Name+".png"), chart.Comparison(measured, axes, arm).PNG)
	}
	if v := verdictOf(measured); v != nil { // So many strips would all look alike.
		out.write(path.Join(subfolder, comparisonFile), v.Scorecard(true).WithFooter(measured, measured.Arms...).PNG)
		return
	}
	out.write(path.Join(subfolder, comparisonFile), chart.Comparison(measured, shared, measured.Arms...).PNG)
}

// runView gives templates the parts of a run.
type runView struct{ *run.Run }

func (v runView) Heading() string {
	var names []string
	for _, arm := range v.Arms {
		names = append(names, arm.Name)
	}
	switch n := len(names); {
	case v.Experiment != "":
		return "The " + v.Experiment + " experiment"
	case n == 0:
		return "A run without arms"
	case n == 1:
		return names[0] + " under load"
	case n <= mostNamed:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1] + ", side by side"
	default:
		return chart.Count(int64(n), "arm") + ", side by side"
	}
}

func (v runView) Table() grid          { return armsGrid(v.Arms) }
func (v runView) Notes() []string      { return notes(v.Run) }
func (v runView) Findings() []string   { return outsideFindings(v.Arms) }
func (v runView) Conditions() []string { return chart.Conditions(v.Arms...) }
func (v runView) Lanes() []lane        { return explained(lanes(v.Arms)) }

func (v runView) Verdict() *verdict { return verdictOf(v.Run) }

func (v runView) Races() []race {
	var races []race
	for _, timeline := range v.Timelines {
		races = append(races, newRace(timeline))
	}
	return races
}

func (v runView) ValuesTable() grid {
	g := grid{Header: []string{"Measured", "Value"}, Numeric: true}
	for _, name := range slices.Sorted(maps.Keys(v.Values)) {
		g.Rows = append(g.Rows, []string{name, chart.Number(v.Values[name])})
	}
	return g
}

// lane is one arm's strips on a page.
type lane struct {
	Arm      run.Arm
	Headline string
	Strips   template.HTML
	How      string
}

// lanes draws arms on shared axes.
func lanes(arms []run.Arm) []lane {
	axes := chart.SharedAxes(arms...)
	var drawn []lane
	for _, arm := range arms {
		drawn = append(drawn, lane{Arm: arm, Headline: chart.Headline(arm), Strips: chart.Strips(arm, axes, pageFigureWidth).SVG()})
	}
	return drawn
}

// explained adds the description of each strategy to the first lane that shows it.
func explained(lanes []lane) []lane {
	told := map[string]bool{}
	for i, l := range lanes {
		if !told[l.Arm.Strategy] {
			lanes[i].How, told[l.Arm.Strategy] = profileOf(l.Arm).How, true
		}
	}
	return lanes
}
