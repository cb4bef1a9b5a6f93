package chart

import (
	"testing"
	"time"

	"github.com/stampede/stampede/loadtest/run"
)

func TestHeadline(t *testing.T) {
	for want, at := range map[string]func(int) outcomes{
		"8 bursts of misses, 2,000 origin loads": stampedes,
		"No miss, 0 origin loads":                allHits,
		"No requests were measured":              func(int) outcomes { return nil },
		"Every read missed, 15,000 origin loads": func(int) outcomes {
			return outcomes{run.Miss: 50}
		},
		"No miss after warm-up, 250 origin loads, 295 refreshed early": func(i int) outcomes {
			if i < 5 {
				return stampedes(i)
			}
			return outcomes{run.Hit: 49, run.Early: 1}
		},
		"10 origin loads, 490 requests waited": func(i int) outcomes {
			if i%30 == 0 {
				return outcomes{run.Miss: 1, run.Waited: 49}
			}
			return allHits(i)
		},
		"90% of requests failed, 0 origin loads": func(i int) outcomes {
			if i < 30 {
				return allHits(i)
			}
			return outcomes{run.ServerError: 50}
		},
		// A share of misses that wavers is no series of bursts.
		"70% of answers from the cache, 4,500 origin loads": func(i int) outcomes {
			misses := int64(10 + 10*(i%2))
			return outcomes{run.Miss: misses, run.Hit: 50 - misses}
		},
	} {
		if got := Headline(armOf(30*time.Second, at)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestHeadlineOfAnOutsideEndpointClaimsNoLoads(t *testing.T) {
	arm := armOf(time.Second, func(int) outcomes { return outcomes{run.Unlabelled: 50} })
	arm.Totals.OriginLoads = nil
	if got, want := Headline(arm), "500 answers with no word on the cache"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
