package run

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Doubts lists why the run cannot support a conclusion, with the root causes first.
// It is empty for a sound run. The faults that the run asked for raise no doubt.
func (r *Run) Doubts() (doubts []string) {
	add := func(doubt string) {
		if !slices.Contains(doubts, doubt) {
			doubts = append(doubts, doubt)
		}
	}
	if r.Interrupted {
		add("the run was interrupted")
	}
	doubts = append(doubts, FirstFailures(r.Failures, r.Arms)...)
	explained := len(doubts) > 0
	for _, arm := range r.Arms {
		totals := arm.Totals
		if totals.Lagged {
			add("the generator lagged, so the traffic was not as planned")
		}
		if totals.Outcomes[GeneratorError] > 0 && !r.Interrupted {
			add("the generator dropped requests")
		}
		// Not every saved run has failures in it, but its answers show this one too.
		if arm.Steady().Bypassed > 0 && arm.Strategy != "" && len(arm.Marks) == 0 && !explained {
			add("reads went past Redis, because it could not be used")
		}
	}
	return doubts
}

// FirstFailures returns the given failures and those of the arms, but only the first for
// each subject, such as "Redis". A dead server fails in many words.
func FirstFailures(failures []string, arms []Arm) (first []string) {
	for _, arm := range arms {
		failures = slices.Concat(failures, arm.Failures)
	}
	told := map[string]bool{}
	for _, failure := range failures {
		if subject, _, _ := strings.Cut(failure, ":"); !told[subject] {
			first, told[subject] = append(first, failure), true
		}
	}
	return first
}

// CommonestError names the cause of most of the errors, or is empty if there were none.
func (t Totals) CommonestError() (commonest string) {
	for cause, n := range t.Errors {
		if most := t.Errors[commonest]; n > most || n == most && cause < commonest {
			commonest = cause
		}
	}
	return commonest
}

// passingDetail matches what differs between two failures of one kind: the local end of a
// connection, and the script or line that Redis was running.
var passingDetail = regexp.MustCompile(`\S+:\d+->|\.? script: [0-9a-f]{40}.*`)

// Reason shortens an error's text to one line that is the same each time the failure recurs.
func Reason(text string) string {
	const longest = 200
	text = strings.Join(strings.Fields(passingDetail.ReplaceAllString(text, "")), " ")
	return strings.TrimSuffix(fmt.Sprintf("%.*s", longest, text), ".")
}
