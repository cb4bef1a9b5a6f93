package record

import (
	"math"
	"time"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"github.com/stampede/stampede/loadtest/run"
)

var withinOnePercent, _ = mapping.NewLogarithmicMapping(0.01)

// histogram holds durations to within 1%, in memory that does not grow with
// their number. The zero value is empty.
type histogram struct {
	sketch *ddsketch.DDSketchWithExactSummaryStatistics
}

func (h *histogram) add(d time.Duration) {
	if h.sketch == nil {
		// A sparse store is the smallest for the few samples of one bucket.
		h.sketch = ddsketch.NewDDSketchWithExactSummaryStatistics(withinOnePercent, store.SparseStoreConstructor)
	}
	_ = h.sketch.Add(float64(max(d, time.Microsecond))) // It takes any duration.
}

func (h *histogram) summary() run.Latency {
	if h.sketch == nil {
		return run.Latency{}
	}
	count := h.sketch.GetCount()
	// The sketch rounds a rank down, so its p99 of 50 samples would leave out
	// the slowest. Ask it for the rank that is rounded up.
	percentile := func(percent float64) float64 {
		value, _ := h.sketch.GetValueAtQuantile(min((math.Ceil(percent*count/100)-0.5)/(count-1), 1))
		return milliseconds(time.Duration(value))
	}
	worst, _ := h.sketch.GetMaxValue()
	return run.Latency{
		Count: int64(count), MeanMS: milliseconds(time.Duration(h.sketch.GetSum() / count)),
		P50MS: percentile(50), P99MS: percentile(99), MaxMS: milliseconds(time.Duration(worst)),
	}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
