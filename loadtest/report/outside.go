package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/run"
)

// fromCache are the reads that did not go to the origin themselves.
var fromCache = []run.Outcome{run.Hit, run.Waited, run.Stale, run.Early}

// isOutside reports whether nothing is known of an arm but its answers.
func isOutside(arm run.Arm) bool { return arm.Strategy == "" && arm.Totals.OriginLoads == nil }

func isInside(arm run.Arm) bool { return !isOutside(arm) }

func ended(totals run.Totals, outcomes ...run.Outcome) int64 {
	return run.Bucket{Outcomes: totals.Outcomes}.Count(outcomes...)
}

// readsThatEnded is a dash where the answers do not tell.
func readsThatEnded(totals run.Totals, outcomes ...run.Outcome) string {
	n := ended(totals, outcomes...)
	if n == 0 && (ended(totals, run.Reads...) == 0 || onlyAgeTells(totals)) {
		return "–"
	}
	return count(&n)
}

func onlyAgeTells(totals run.Totals) bool {
	return len(totals.CacheHeaders) == 1 && totals.CacheHeaders[run.AgeHeader] > 0 && ended(totals, run.Misses...) == 0
}

// outsideFindings answer, for each outside endpoint, whether it stampedes.
func outsideFindings(arms []run.Arm) (findings []string) {
	for _, arm := range arms {
		if !isOutside(arm) {
			continue
		}
		name := arm.Name
		if len(arms) > 1 && arm.URL != "" {
			name += " (" + arm.URL + ")"
		}
		findings = append(findings, name+": "+strings.Join(outsideSentences(arm), " "))
	}
	return findings
}

func outsideSentences(arm run.Arm) (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	totals := arm.Totals
	hits, misses, unlabelled := ended(totals, fromCache...), ended(totals, run.Misses...), totals.Outcomes[run.Unlabelled]
	redirects := totals.Redirects()
	if redirects > 0 {
		say("It answered with %s, which led to %s. None was followed.", chart.Count(redirects, "redirect"), cmp.Or(arm.RedirectsTo, "another address"))
	}
	switch {
	case hits+misses+unlabelled <= redirects:
		say("No read succeeded, so this run says nothing about its cache.")
	case hits+misses == 0:
		say("No cache header was found, so hits cannot be told from misses. To count them, have the service send X-Cache: HIT or MISS. %s", slowSpells(arm))
	case onlyAgeTells(totals):
		say("%s, going by the header Age, which cannot show a miss. The other %s missed or came from a copy under a second old. %s",
			chart.Count(hits, "hit"), chart.Count(unlabelled, "answer"), slowSpells(arm))
	default:
		say("%s and %s, going by %s.", chart.Count(hits, "hit"), countMisses(misses), evidence(totals))
		if unlabelled > 0 {
			say("That leaves out %s with no cache header.", chart.Count(unlabelled, "answer"))
		}
		say("%s", missSpells(arm, hits, misses))
	}
	return sentences
}

func countMisses(n int64) string {
	if n == 1 {
		return "1 miss"
	}
	return count(&n) + " misses"
}

// evidence names what the outcomes were read from.
func evidence(totals run.Totals) string {
	switch names := slices.Sorted(maps.Keys(totals.CacheHeaders)); len(names) {
	case 0:
		return "the status codes (201 is a miss)"
	case 1:
		return "the header " + names[0]
	default:
		return "the headers " + strings.Join(names, " and ")
	}
}

// missSpells says whether the misses come in bursts, how wide and how often.
func missSpells(arm run.Arm, hits, misses int64) string {
	const runLonger = "If nothing expired during the run, make it several TTLs long."
	switch bursts := run.Bursts(arm.Buckets); {
	case misses == 0:
		return "Nothing missed, so there was no burst. " + runLonger
	case hits == 0:
		return "Every read missed: either nothing is cached, or a cache in front replays that header and adds none of its own."
	case len(bursts) == 0:
		var most int64
		for _, b := range arm.Buckets {
			most = max(most, b.Count(run.Misses...))
		}
		return fmt.Sprintf("The misses do not come in bursts: at most %s in any 100 ms.", count(&most))
	case len(bursts) == 1 && bursts[0][0].StartMS == 0:
		return "The misses came in " + describeBursts(bursts) + ". That was the cold start, and no burst followed. " + runLonger
	default:
		return "The misses came in " + describeBursts(bursts) + ". That is a stampede."
	}
}

// slowSpells looks for a stampede in the latency alone. It takes the requests of a bucket for
// misses if their median is five times the usual one, and at least 50 ms above it.
func slowSpells(arm run.Arm) string {
	var medians []float64
	for _, b := range arm.Buckets {
		if b.P50MS > 0 {
			medians = append(medians, b.P50MS)
		}
	}
	if len(medians) == 0 {
		return ""
	}
	slices.Sort(medians)
	usual := medians[len(medians)/4] // Slow spells may fill most of the run.
	guessed := slices.Clone(arm.Buckets)
	for i, b := range guessed {
		guess := run.Hit
		if b.P50MS >= max(5*usual, usual+50) {
			guess = run.Miss
		}
		guessed[i].Outcomes = map[run.Outcome]int64{guess: b.Count(run.Outcomes...)}
	}
	if bursts := run.Bursts(guessed); len(bursts) > 0 {
		return "Slow answers came in " + describeBursts(bursts) + ". A stampede looks like that, but so does any other stall."
	}
	return "Slow answers did not come in bursts."
}

// describeBursts gives the medians, which a burst that the run's end cut short hardly moves.
func describeBursts(bursts [][]run.Bucket) string {
	var widths, lengthsMS, gapsMS []float64
	for i, burst := range bursts {
		var width, endMS int64
		for _, b := range burst {
			if misses := b.Count(run.Misses...); misses > 0 {
				width, endMS = width+misses, b.StartMS+run.BucketWidth.Milliseconds()
			}
		}
		widths, lengthsMS = append(widths, float64(width)), append(lengthsMS, float64(endMS-burst[0].StartMS))
		if i > 0 {
			gapsMS = append(gapsMS, float64(burst[0].StartMS-bursts[i-1][0].StartMS))
		}
	}
	size := chart.Count(int64(run.Median(widths)), "request") + " wide and " + chart.Millis(run.Median(lengthsMS)) + " long"
	if len(bursts) == 1 {
		return "1 burst, " + size
	}
	return fmt.Sprintf("%d bursts, one every %s, each about %s", len(bursts), chart.Millis(run.Median(gapsMS)), size)
}
