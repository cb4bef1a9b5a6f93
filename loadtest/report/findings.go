package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
)

const openingFile = "opening.png"

// WriteFindings writes into dir claims.json, report.html and the same report
// as README.md, and for each experiment a folder with its pictures and page.
func WriteFindings(dir string, findings []finding.Finding) error {
	out := &folder{dir: dir}
	var all overview
	for _, found := range findings {
		s := section{Finding: found, View: runView{found.Run}}
		s.writeFolder(out)
		all.Sections = append(all.Sections, s)
	}
	if measured, arms := all.opening(); arms != nil {
		out.write(openingFile, chart.Comparison(measured, chart.SharedAxes(arms...), arms...).PNG)
	}
	out.write("claims.json", all.writeClaims)
	out.write(pageFile, page("findings.html", all))
	out.write("README.md", func(w io.Writer) error { return readme.Execute(w, all) })
	return out.err
}

// overview gives templates the parts of the report over all experiments.
type overview struct{ Sections []section }

// Introduction is the first thing that a newcomer reads.
func (overview) Introduction() []string {
	return []string{
		"A cache keeps a copy of what is slow to load. When the copy of a popular item expires, every request " +
			"that arrives before it is back goes to the database at once: a stampede. Each strategy that prevents " +
			"one pays for it, in waiting, in staleness or in moving parts.",
		"This report runs the experiments of three articles on caching, and sets each of their claims beside " +
			"what we measured. The band that counts as reproduced was fixed before the run.",
	}
}

// opening is the pair of arms that shows a newcomer what a stampede is, or nil.
func (o overview) opening() (*run.Run, []run.Arm) {
	for _, s := range o.Sections {
		if arms := armsNamed(s.Run, "simple", "probabilistic"); s.Run.Experiment == "stampede" && len(arms) == 2 {
			return s.Run, arms
		}
	}
	return nil, nil
}

func (o overview) OpeningLanes() []lane {
	_, arms := o.opening()
	return explained(lanes(arms))
}

func (o overview) OpeningConditions() []string {
	_, arms := o.opening()
	return chart.Conditions(arms...)
}

func (o overview) OpeningFile() string { return openingFile }
func (o overview) Choosing() grid      { return choosingGrid() }

func (o overview) claims() []finding.Claim {
	claims := []finding.Claim{} // JSON's [] and not null
	for _, s := range o.Sections {
		claims = append(claims, s.Claims...)
	}
	return claims
}

func (o overview) writeClaims(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(o.claims())
}

// Score counts the verdicts in a sentence.
func (o overview) Score() string {
	claims := o.claims()
	verdicts := map[finding.Verdict]int{}
	for _, claim := range claims {
		verdicts[claim.Verdict]++
	}
	return fmt.Sprintf("%s in %s: %d reproduced, %d different, %d inconclusive.",
		chart.Count(int64(len(claims)), "claim"), chart.Count(int64(len(o.Sections)), "experiment"),
		verdicts[finding.Reproduced], verdicts[finding.Differs], verdicts[finding.Inconclusive])
}

// Caveats are the warnings that apply to the whole report.
func (o overview) Caveats() []string {
	var caveats []string
	if slices.ContainsFunc(o.Sections, func(s section) bool { return s.Run.Quick }) {
		caveats = append(caveats, "This is a quick run: its experiments are shortened.")
	}
	if slices.ContainsFunc(o.Sections, func(s section) bool { return !s.Run.Environment.Real() }) {
		caveats = append(caveats, "It ran on embedded backends, whose speed is not that of real servers.")
	}
	return caveats
}

// Machine lists where and when the experiments ran; reports that were put
// together from several runs have several answers.
func (o overview) Machine() []fact {
	distinct := func(of func(*run.Run) string) string {
		var values []string
		for _, s := range o.Sections {
			if value := of(s.Run); !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		return strings.Join(values, "; ")
	}
	return []fact{
		{"Machine", distinct(func(r *run.Run) string { return r.Machine })},
		{"Redis", distinct(func(r *run.Run) string { return r.Environment.Redis })},
		{"Database", distinct(func(r *run.Run) string { return r.Environment.Database })},
		{"Date", distinct(func(r *run.Run) string { return r.Started.UTC().Format("2 January 2006") })},
	}
}

type fact struct{ Name, Value string }
