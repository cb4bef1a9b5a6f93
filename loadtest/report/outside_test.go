package report

import (
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

// endpoint has ten requests for each letter: hits, Misses, one miss among hits, unlabelled
// answers, or Slow unlabelled ones.
func endpoint(header, letters string) run.Arm {
	arm := run.Arm{Name: "url", Totals: run.Totals{Outcomes: map[run.Outcome]int64{}}}
	if header != "" {
		arm.Totals.CacheHeaders = map[string]int64{header: 1}
	}
	for i, letter := range letters {
		bucket := map[rune]run.Bucket{
			'h': {P50MS: 1, Outcomes: map[run.Outcome]int64{run.Hit: 10}},
			'M': {P50MS: 300, Outcomes: map[run.Outcome]int64{run.Miss: 10}},
			'1': {P50MS: 1, Outcomes: map[run.Outcome]int64{run.Hit: 9, run.Miss: 1}},
			'u': {P50MS: 1, Outcomes: map[run.Outcome]int64{run.Unlabelled: 10}},
			'S': {P50MS: 300, Outcomes: map[run.Outcome]int64{run.Unlabelled: 10}},
		}[letter]
		bucket.StartMS = 100 * int64(i)
		arm.Buckets = append(arm.Buckets, bucket)
		for outcome, n := range bucket.Outcomes {
			arm.Totals.Outcomes[outcome] += n
			arm.Totals.Requests += n
		}
	}
	return arm
}

func TestAnOutsideEndpointGetsItsAnswer(t *testing.T) {
	redirected := endpoint("X-Cache", "hh")
	redirected.Totals.Codes, redirected.RedirectsTo = map[int]int64{301: 20}, "https://a.test/"
	for want, arm := range map[string]run.Arm{
		"210 hits and 90 misses, going by the header X-Cache. The misses came in 3 bursts, one every 1 s, each about 30 requests wide and 300 ms long. That is a stampede.": endpoint("X-Cache", strings.Repeat("MMMhhhhhhh", 3)),
		"1 burst, 20 requests wide and 200 ms long. That was the cold start":                                                                                                endpoint("X-Cache", "MMhhh1hh"),
		"do not come in bursts: at most 1 in any 100 ms":                                                                                                                    endpoint("X-Cache", "1hh1hh1"),
		"going by the status codes (201 is a miss). Every read missed":                                                                                                      endpoint("", "MMM"),
		"Nothing missed":                                                                   endpoint("X-Cache", "hhh"),
		"No cache header was found":                                                        endpoint("", "uuu"),
		"Slow answers came in 2 bursts, one every 500 ms":                                  endpoint("", "SuuuuSuuuu"),
		"30 hits, going by the header Age, which cannot show a miss":                       endpoint(run.AgeHeader, "uuhhh"),
		"20 redirects, which led to https://a.test/. None was followed. No read succeeded": redirected,
	} {
		var printed strings.Builder
		Table(&printed, &run.Run{Arms: []run.Arm{arm}})
		testbed.Contains(t, strings.Join(strings.Fields(printed.String()), " "), want)
		testbed.Equal(t, "unknown figures", strings.Count(printed.String(), run.Unknown), 0)
	}
}
