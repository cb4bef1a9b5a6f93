package sizing

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stampede/stampede/loadtest/traffic/trace"
)

type request struct {
	ms    int
	key   string
	write bool
}

func readText(t testing.TB, text string) *trace.Log {
	t.Helper()
	log, err := trace.Read(context.Background(), []string{trace.StdinPath}, trace.Options{Stdin: strings.NewReader(text)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })
	return log
}

func asCSV(requests []request) string {
	var text strings.Builder
	text.WriteString("time,method,key\n")
	for _, r := range requests {
		fmt.Fprintf(&text, "%d,%s,%s\n", 1_772_355_600_000+int64(r.ms), map[bool]string{false: "GET", true: "PUT"}[r.write], r.key)
	}
	return text.String()
}

func size(t testing.TB, text string, options Options) *Result {
	t.Helper()
	result, err := Size(context.Background(), readText(t, text), options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// shop is skewed traffic, with a request every gapMS.
func shop(count, gapMS int, keys uint64) (requests []request) {
	popularity := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 2, keys-1)
	for i := range count {
		requests = append(requests, request{ms: i * gapMS, key: fmt.Sprint(popularity.Uint64()), write: i%200 == 199})
	}
	return requests
}

func TestFiguresEqualAPlainCount(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		requests := rapid.SliceOfN(rapid.Custom(func(rt *rapid.T) request {
			return request{100*rapid.IntRange(0, 60).Draw(rt, "time") + 1, fmt.Sprint(rapid.IntRange(0, 6).Draw(rt, "key")), rapid.IntRange(0, 5).Draw(rt, "write") == 5}
		}), 0, 80).Draw(rt, "requests")
		requests = append(requests, request{ms: 1, key: "0"})
		ttlMS, entries := 100*rapid.IntRange(1, 30).Draw(rt, "ttl"), rapid.IntRange(1, 8).Draw(rt, "entries")
		got := size(t, asCSV(requests), Options{TTLs: []time.Duration{time.Duration(ttlMS) * time.Millisecond}, Entries: []int{entries}, LoadTime: time.Second})

		slices.SortStableFunc(requests, func(a, b request) int { return a.ms - b.ms })
		var reads, ttlHits, lruHits, widest, peak float64
		loaded, recent := map[string]int{}, []string{}
		for _, r := range requests {
			var inSecond, ofKey float64
			for _, other := range requests {
				if other.ms >= r.ms && other.ms < r.ms+1000 {
					if inSecond++; other.key == r.key && !other.write {
						ofKey++
					}
				}
			}
			peak, widest = max(peak, inSecond), max(widest, ofKey)

			held := slices.Contains(recent, r.key)
			recent = slices.DeleteFunc(recent, func(key string) bool { return key == r.key })
			if r.write {
				delete(loaded, r.key)
				continue
			}
			if reads++; held {
				lruHits++
			}
			recent = append(recent[max(len(recent)+1-entries, 0):], r.key)
			if at, found := loaded[r.key]; found && r.ms < at+ttlMS {
				ttlHits++
			} else {
				loaded[r.key] = r.ms
			}
		}
		have := []float64{got.ByTTL[0].HitRatio, got.ByEntries[0].LRUHitRatio, float64(got.Timing.PeakRate), float64(got.Timing.Stampede.Reads)}
		if want := []float64{ttlHits / reads, lruHits / reads, peak, widest}; !slices.Equal(have, want) {
			rt.Fatalf("by TTL, LRU, peak and stampede are %v, want %v", have, want)
		}
	})
}

func TestWholeSecondsDoNotInflateTheStampede(t *testing.T) {
	var requests []request
	for i := range 5000 {
		requests = append(requests, request{ms: i / 500 * 1000, key: "hot"})
	}
	timing := size(t, asCSV(requests), Options{LoadTime: 500 * time.Millisecond}).Timing
	if timing.Rate != 500 || timing.PeakRate != 500 || timing.Stampede.Reads != 250 {
		t.Errorf("500 reads a second with loads of 500 ms gave %+v", timing)
	}
}

func TestHotKeysAndSkew(t *testing.T) {
	var text strings.Builder
	for rank := 200; rank > 0; rank-- {
		text.WriteString(strings.Repeat(fmt.Sprintf("/p/%d?user=ann\n", rank), 2000/rank))
	}
	got := size(t, text.String(), Options{})
	if first := got.HotKeys[0]; first.Key != "/p/1?user=…" || first.Reads != 2000 || len(got.HotKeys) != hotKeys || got.HotKeys[9].Reads != 200 {
		t.Errorf("the hot keys are %v", got.HotKeys)
	}
	if math.Abs(got.Skew.Zipf-1) > 0.02 || got.Timing != nil || len(got.ByTTL) != 0 || got.Advice.TTL != 0 {
		t.Errorf("a list of keys with Zipf 1 gave %+v", got)
	}
}

func TestASampleIsNearTheWholeLog(t *testing.T) {
	m := model{ctx: t.Context(), log: readText(t, asCSV(shop(200_000, 1, 100_000)))}
	for _, entries := range []int{200, 2000, 10_000} {
		whole, sampled := m.atSize(entries, 200_000), m.atSize(entries, 50_000)
		if whole.Sampled || !sampled.Sampled || whole.LRUHitRatio != sampled.LRUHitRatio || math.Abs(whole.HitRatio-sampled.HitRatio) > 0.02 {
			t.Errorf("the whole log gave %+v, and a quarter of it %+v", whole, sampled)
		}
	}
}

func TestAdviceKeepsWithinCapacity(t *testing.T) {
	log := asCSV(shop(20_000, 5, 300))
	peakOf := func(r *Result) int64 {
		return r.ByTTL[slices.IndexFunc(r.ByTTL, func(p TTLPoint) bool { return p.TTL == r.Advice.TTL })].PeakLoads
	}
	free := size(t, log, Options{LoadTime: time.Second})
	if free.Advice.HitRatio < enough*free.BestHitRatio-evictionLoss || strings.Contains(free.Advice.Config, "OriginLimit") {
		t.Errorf("without a capacity the advice is %+v", free.Advice)
	}
	capacity := int(peakOf(free)) - 1
	tight := size(t, log, Options{LoadTime: time.Second, Capacity: capacity})
	if tight.Advice.TTL <= free.Advice.TTL || peakOf(tight) > int64(capacity) || tight.Advice.OverCapacity {
		t.Errorf("with a capacity of %d the advice is %+v", capacity, tight.Advice)
	}
	if advice := size(t, log, Options{LoadTime: time.Second, Capacity: 1}).Advice; !advice.OverCapacity || !strings.HasPrefix(advice.Reason, "No TTL") {
		t.Errorf("with a capacity that no TTL meets the advice is %+v", advice)
	}
}

func TestNoAdviceFromALogThatCannotSupportIt(t *testing.T) {
	var unique []request
	for i := range 500 {
		unique = append(unique, request{ms: i, key: fmt.Sprint(i)})
	}
	for why, requests := range map[string][]request{"too few": shop(50, 1, 5), "rarely repeat": unique, "same time": shop(500, 0, 5)} {
		if got := size(t, asCSV(requests), Options{}); got.Advice != nil || !strings.Contains(got.WhyNoAdvice, why) {
			t.Errorf("%s: the advice is %+v, %q", why, got.Advice, got.WhyNoAdvice)
		}
	}
}

func TestAnInterruptedSizingGivesNoResult(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Size(ctx, readText(t, asCSV(shop(500, 1, 5))), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
