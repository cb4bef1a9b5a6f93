package ranking

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/stampede/stampede/loadtest/run"
)

const (
	// fewestRequests is how many each arm needs after its warm-up. With fewer, all but the
	// grossest differences are noise.
	fewestRequests = 100
	// mostFailing is the percentage of requests that the best arm may fail in a run without faults.
	mostFailing = 5
)

// doubtsAbout lists why the arms cannot be ranked, with the root causes first.
func doubtsAbout(measured *run.Run, arms []run.Arm) []string {
	if doubts := measured.Doubts(); len(doubts) > 0 {
		return doubts
	}
	if len(arms) == 0 {
		return []string{"no strategy was measured"}
	}
	if measured.Environment.Mixed() {
		return []string{"the strategies ran on different backends"}
	}
	for _, check := range []func(arm, first run.Arm) string{unequal, tooThin} {
		for _, arm := range arms {
			if doubt := check(arm, arms[0]); doubt != "" {
				return []string{doubt}
			}
		}
	}
	return nil
}

func unequal(arm, first run.Arm) string {
	differ := func(what string, own, firsts string) string {
		return fmt.Sprintf("the %s were unequal: %s had %s, and %s had %s", what, first.Name, firsts, arm.Name, own)
	}
	workload := arm.Workload
	workload.Seed = first.Workload.Seed // Another seed is another sample of the same workload.
	requests, firsts := float64(arm.Totals.Requests), float64(first.Totals.Requests)
	switch {
	case workload.Clients > 0:
		return "the workloads were unequal: with --clients a faster strategy gets more requests, so use --rate"
	case workload != first.Workload:
		return differ("workloads", workload.String(), first.Workload.String())
	case max(requests, firsts) > 1.01*min(requests, firsts):
		return differ("workloads", number(requests), number(firsts)+" requests")
	case !reflect.DeepEqual(arm.Settings, first.Settings):
		return differ("settings", fmt.Sprint(arm.Settings), fmt.Sprint(first.Settings))
	case arm.Instances != first.Instances:
		return differ("fleets", fmt.Sprint(arm.Instances), fmt.Sprint(first.Instances, " instances"))
	case faultsOf(arm) != faultsOf(first):
		return differ("faults", faultsOf(arm), faultsOf(first))
	}
	return ""
}

func faultsOf(arm run.Arm) string {
	if len(arm.Marks) == 0 {
		return "none"
	}
	var labels []string
	for _, mark := range arm.Marks {
		labels = append(labels, mark.Label)
	}
	slices.Sort(labels)
	return strings.Join(labels, " and ")
}

func tooThin(arm, _ run.Arm) string {
	if arm.Settings == nil || arm.Totals.OriginLoads == nil || arm.Totals.PeakLoads == nil || arm.Totals.OutdatedReads == nil {
		return "the loads of " + arm.Name + " were not counted"
	}
	if requests := arm.Steady().Requests; requests < fewestRequests {
		return fmt.Sprintf("the run was too short: %s had %d requests after its warm-up, and a ranking needs %d", arm.Name, requests, fewestRequests)
	}
	return ""
}

// failsAnyway refuses to recommend the least bad of strategies that all fail.
func failsAnyway(best run.Arm) string {
	failed := FailedRequests.Value(best)
	if failed < 50 && (failed <= mostFailing || len(best.Marks) > 0) {
		return ""
	}
	return fmt.Sprintf("no strategy that is safe for this workload can serve it: even %s failed %s of its requests (%s)",
		best.Name, percent(failed), best.Totals.CommonestError())
}
