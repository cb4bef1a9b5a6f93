package run

import (
	"slices"
	"strings"
)

// SideBySide puts the arms of several runs into one. Each arm's name starts
// with its run's label, where the names alone would clash.
func SideBySide(runs []*Run, labels []string) *Run {
	if len(runs) == 1 {
		return runs[0]
	}
	merged := &Run{Format: Format, Started: runs[0].Started, Environment: runs[0].Environment, Machine: runs[0].Machine}
	uses := map[string]int{}
	for _, run := range runs {
		for _, arm := range run.Arms {
			uses[arm.Name]++
		}
		merged.Environment.Redis = either(merged.Environment.Redis, run.Environment.Redis)
		merged.Environment.Database = either(merged.Environment.Database, run.Environment.Database)
		merged.Machine = either(merged.Machine, run.Machine)
		merged.Interrupted = merged.Interrupted || run.Interrupted
	}
	for i, run := range runs {
		for _, arm := range run.Arms {
			if uses[arm.Name] > 1 {
				arm.Name = labels[i] + "-" + arm.Name
			}
			if run.Environment != merged.Environment {
				arm.Notes = append(slices.Clone(arm.Notes), "Measured on "+run.Environment.String()+".")
			}
			merged.Arms = append(merged.Arms, arm)
		}
	}
	merged.NameArms()
	return merged
}

// Mixed reports whether the environment is that of several runs on different backends.
func (e Environment) Mixed() bool { return strings.Contains(e.Redis+e.Database, " / ") }

func either(sofar, next string) string {
	if slices.Contains(strings.Split(sofar, " / "), next) {
		return sofar
	}
	return sofar + " / " + next
}
