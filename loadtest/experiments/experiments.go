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
		eviction, jitter, penetration, hotKey, findingHotKeys, layers, outage, collapse, resharding, hybridThroughput, hybridCoherence, coherent, outsideWrites,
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

	doubts := append(measured.Doubts(), unplannedErrors(measured)...)
	if r.incomplete {
		doubts = append(doubts, "the run ended before it had measured this")
	}
	if len(doubts) == 0 {
		return found
	}
	unfinished := measured.Interrupted || r.incomplete
	if found.Title = "No conclusion: " + doubts[0]; unfinished {
		found.Bars, found.Curves = nil, nil
	}
	for i := range found.Claims {
		claim := &found.Claims[i]
		claim.Verdict, claim.Reason = finding.Inconclusive, "Not a fair test: "+strings.Join(doubts, "; ")+"."
		if unfinished {
			claim.Measured = "not measured"
		}
	}
	return found
}

// unplannedErrors names the arms that answered nothing, or failed more than one request in a
// hundred although the experiment gave them no cause to.
func unplannedErrors(measured *run.Run) (doubts []string) {
	for _, a := range measured.Arms {
		failed := a.Totals.Outcomes[run.ServerError]
		planned := len(a.Marks) > 0 || a.Workload.DBCapacity > 0
		if failed > 0 && (failed == a.Totals.Requests || !planned && 100*failed > a.Totals.Requests) {
			doubts = append(doubts, sprintf("%s failed %d of %d requests (%s)", a.Name, failed, a.Totals.Requests, a.Totals.CommonestError()))
		}
	}
	return doubts
}

// Lagged reports whether the generator fell behind in any arm.
func Lagged(measured *run.Run) bool {
	return slices.ContainsFunc(measured.Arms, func(arm run.Arm) bool { return arm.Totals.Lagged })
}
