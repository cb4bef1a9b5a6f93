package chart

import (
	"slices"
	"strings"

	"github.com/stampede/stampede/loadtest/run"
)

// Conditions describes the workload and the settings of arms, a line for each.
// Where the arms differ, a line names those that it applies to.
func Conditions(arms ...run.Arm) []string {
	workloads := PerArm(arms, func(arm run.Arm) []string {
		if arm.Instances > 1 {
			return []string{arm.Workload.String() + ", " + Count(int64(arm.Instances), "instance")}
		}
		return []string{arm.Workload.String()}
	})
	settings := PerArm(arms, func(arm run.Arm) []string {
		if arm.Settings == nil {
			return []string{arm.URL}
		}
		return []string{arm.Settings.String()}
	})
	return append(workloads, settings...)
}

// PerArm collects remarks about arms, and states each remark once. It puts the names of
// the arms before a remark, unless the remark holds for all of them.
func PerArm(arms []run.Arm, remarks func(run.Arm) []string) []string {
	var lines []string
	names := map[string][]string{}
	for _, arm := range arms {
		for _, line := range remarks(arm) {
			if line != "" && names[line] == nil {
				lines = append(lines, line)
			}
			if !slices.Contains(names[line], arm.Name) {
				names[line] = append(names[line], arm.Name)
			}
		}
	}
	for i, line := range lines {
		if len(names[line]) < len(arms) {
			lines[i] = strings.Join(names[line], ", ") + ": " + line
		}
	}
	return lines
}

// LagWarning names the arms whose generator lagged, or is empty if none did.
func LagWarning(arms ...run.Arm) string {
	var late []string
	for _, arm := range arms {
		if arm.Totals.Lagged {
			late = append(late, arm.Name+" ("+Millis(arm.Totals.LagP99MS)+" late at p99)")
		}
	}
	if late == nil {
		return ""
	}
	if len(late) > 4 {
		late = []string{Count(int64(len(late)), "arm")}
	}
	return "The generator lagged, which distorts the figures of " + strings.Join(late, ", ") + "."
}

// WithFooter appends to f what a picture needs to stand alone: the run's
// backends, the conditions of the given arms, and any warning. It returns f.
func (f *Figure) WithFooter(measured *run.Run, arms ...run.Arm) *Figure {
	f.height += rowGap / 2
	f.paragraph(quietText, strings.Join(append(Conditions(arms...), measured.Environment.String()), " · "))
	for _, failure := range run.FirstFailures(nil, arms) {
		f.paragraph(alertText, "Unplanned failure: "+failure+".")
	}
	f.paragraph(alertText, LagWarning(arms...))
	if measured.Interrupted {
		f.paragraph(alertText, "The run was interrupted.")
	}
	return f
}
