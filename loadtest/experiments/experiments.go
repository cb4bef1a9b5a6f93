// Package experiments turns each claim of the three articles into a
// measurement with a verdict. One file is one experiment.
package experiments

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
)

// Experiment asks one question.
type Experiment struct {
	Name     string
	Question string
	// Takes and TakesQuick are rough, for the progress bar.
	Takes, TakesQuick time.Duration

	// measure fills in the trial's Run.
	measure func(ctx context.Context, t *trial) error
	// judge sees nothing but the saved Run, so a report can be rebuilt from it.
	judge func(r *results) finding.Finding
}

// All lists the experiments in the order of the report.
func All() []Experiment {
	return []Experiment{
		stampede, xfetch, xfetchLead, coalescing, staleWhileRevalidate, writes, races, leases, derivedKeys, hitRatio,
		jitter, penetration, hotKey, layers, outage, resharding, hybridThroughput, hybridCoherence, coherent, outsideWrites,
	}
}

// Select returns the named experiments, in the report's order; with no names, all.
func Select(names ...string) ([]Experiment, error) {
	var valid []string
	for _, e := range All() {
		valid = append(valid, e.Name)
	}
	for _, name := range names {
		if !slices.Contains(valid, name) {
			return nil, fmt.Errorf("unknown experiment %q: choose from %s", name, strings.Join(valid, ", "))
		}
	}
	return slices.DeleteFunc(All(), func(e Experiment) bool { return len(names) > 0 && !slices.Contains(names, e.Name) }), nil
}

// Judge gives the finding of each run, in the report's order.
func Judge(runs ...*run.Run) (findings []finding.Finding, err error) {
	for _, measured := range runs {
		if _, err := Select(measured.Experiment); err != nil {
			return nil, err
		}
	}
	for _, e := range All() {
		for _, measured := range runs {
			if measured.Experiment == e.Name {
				findings = append(findings, e.finding(measured))
			}
		}
	}
	return findings, nil
}

func (e Experiment) finding(measured *run.Run) finding.Finding {
	r := &results{run: measured}
	found := e.judge(r)
	found.Run, found.Question = measured, e.Question

	doubt := ""
	switch {
	case measured.Interrupted || r.incomplete:
		doubt = "The run ended before it had measured this."
		found.Title, found.Bars, found.Curves = "Not measured to the end", nil, nil
	case Lagged(measured):
		doubt = "The generator lagged, so the traffic was not as planned."
	default:
		return found
	}
	for i := range found.Claims {
		claim := &found.Claims[i]
		claim.Verdict, claim.Reason = finding.Inconclusive, doubt
		if measured.Interrupted || r.incomplete {
			claim.Measured = "not measured"
		}
	}
	return found
}

// Lagged reports whether the generator fell behind in any arm.
func Lagged(measured *run.Run) bool {
	return slices.ContainsFunc(measured.Arms, func(arm run.Arm) bool { return arm.Totals.Lagged })
}
