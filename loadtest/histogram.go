package loadtest

import (
	"maps"
	"math"
	"slices"
	"time"
)

// histogram holds durations to within 1%, in memory that does not grow with their number.
type histogram struct {
	bins       map[int16]int64
	count      int64
	sum, worst time.Duration
}

const binsPerDoubling = 40

func (h *histogram) add(d time.Duration) {
	if h.bins == nil {
		h.bins = map[int16]int64{}
	}
	h.bins[int16(math.Round(binsPerDoubling*math.Log2(float64(max(d, time.Microsecond)))))]++
	h.count++
	h.sum += d
	h.worst = max(h.worst, d)
}

func (h *histogram) summary() Latency {
	if h.count == 0 {
		return Latency{}
	}
	latency := Latency{Count: h.count, MeanMS: milliseconds(h.sum / time.Duration(h.count)), MaxMS: milliseconds(h.worst)}
	var below int64
	for _, bin := range slices.Sorted(maps.Keys(h.bins)) {
		value := milliseconds(min(time.Duration(math.Exp2(float64(bin)/binsPerDoubling)), h.worst))
		if 2*below < h.count {
			latency.P50MS = value
		}
		if 100*below < 99*h.count {
			latency.P99MS = value
		}
		below += h.bins[bin]
	}
	return latency
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
