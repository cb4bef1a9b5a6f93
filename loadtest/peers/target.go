package main

import (
	"fmt"
	"slices"
)

type relation string

const (
	atLeast relation = "at least"
	atMost  relation = "at most"
	above   relation = "above"
	below   relation = "below"
)

// target is a bound on the median of a measured figure.
type target struct {
	what     string
	measured series
	relation relation
	bound    float64
}

func (t target) verdict() string {
	m := t.measured.median()
	if map[relation]bool{atLeast: m >= t.bound, atMost: m <= t.bound, above: m > t.bound, below: m < t.bound}[t.relation] {
		return "met"
	}
	return "missed"
}

func printTargets(targets []target) {
	out := table{{"Target", "Wanted", "Median", "Range of rounds", "Verdict"}}
	for _, t := range targets {
		out.add(t.what, fmt.Sprint(t.relation, " ", t.bound), t.measured.String(),
			number(slices.Min(t.measured))+" to "+number(slices.Max(t.measured)), t.verdict())
	}
	out.print()
}
