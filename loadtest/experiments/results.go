package experiments

import (
	"math"
	"slices"
	"time"

	"github.com/stampede/stampede/loadtest"
	"github.com/stampede/stampede/storage"
)

// results reads a Run for a judge. What is missing reads as zero, and makes
// the whole finding inconclusive.
type results struct {
	run        *loadtest.Run
	incomplete bool
}

func (r *results) arm(name string) arm {
	for _, a := range r.run.Arms {
		if a.Name == name && a.Settings != nil && a.Totals.OriginLoads != nil && a.Totals.PeakLoads != nil && a.Totals.OutdatedReads != nil {
			return arm{a}
		}
	}
	r.incomplete = true
	zero := new(int64)
	return arm{loadtest.Arm{Settings: &storage.Settings{}, Totals: loadtest.Totals{OriginLoads: zero, PeakLoads: zero, OutdatedReads: zero}}}
}

func (r *results) value(name string) float64 {
	value, found := r.run.Values[name]
	r.incomplete = r.incomplete || !found
	return value
}

func (r *results) series(name string) []float64 {
	if series := r.run.Series[name]; len(series) > 0 {
		return series
	}
	r.incomplete = true
	return []float64{0}
}

// arm adds the figures that judges ask for.
type arm struct{ loadtest.Arm }

func (a arm) loads() float64    { return float64(*a.Totals.OriginLoads) }
func (a arm) peak() float64     { return float64(*a.Totals.PeakLoads) }
func (a arm) outdated() float64 { return float64(*a.Totals.OutdatedReads) }

func (a arm) all() window { return a.Buckets }

// steady is the time after the warm-up.
func (a arm) steady() window {
	return a.during(time.Duration(a.WarmupMS)*time.Millisecond, math.MaxInt64)
}

// during is the buckets that lie wholly between two times.
func (a arm) during(from, to time.Duration) window {
	return slices.DeleteFunc(slices.Clone(a.Buckets), func(b loadtest.Bucket) bool {
		return start(b) < from || start(b)+loadtest.BucketWidth > to
	})
}

// duringMark is the time of the arm's last fault.
func (a arm) duringMark() window {
	if len(a.Marks) == 0 {
		return nil
	}
	mark := a.Marks[len(a.Marks)-1]
	return a.during(time.Duration(mark.StartMS)*time.Millisecond, time.Duration(mark.EndMS)*time.Millisecond)
}

func start(b loadtest.Bucket) time.Duration { return time.Duration(b.StartMS) * time.Millisecond }

// window is some of an arm's buckets, in order.
type window []loadtest.Bucket

// count is the requests with any of the outcomes; with none, all requests.
func (w window) count(outcomes ...loadtest.Outcome) (n float64) {
	for _, b := range w {
		for outcome, count := range b.Outcomes {
			if len(outcomes) == 0 || slices.Contains(outcomes, outcome) {
				n += float64(count)
			}
		}
	}
	return n
}

func (w window) loads() (n float64) {
	for _, b := range w {
		n += float64(b.Loads)
	}
	return n
}

// peakLoads is the most loads that began within any span of the given length.
func (w window) peakLoads(span time.Duration) (peak float64) {
	for i := range w {
		peak = max(peak, w[i:min(i+int(span/loadtest.BucketWidth), len(w))].loads())
	}
	return peak
}

func (w window) seconds() float64 { return float64(len(w)) * loadtest.BucketWidth.Seconds() }

// bursts splits the window into its stretches of buckets with misses.
func (w window) bursts() (bursts []window) {
	for i := 0; i < len(w); i++ {
		first := i
		for i < len(w) && w[i].Outcomes[loadtest.Miss] > 0 {
			i++
		}
		if i > first {
			bursts = append(bursts, w[first:i])
		}
	}
	return bursts
}

// bars makes a figure of labels and their values.
func bars(title, unit string, values ...loadtest.Bar) loadtest.Bars {
	return loadtest.Bars{Title: title, Unit: unit, Bars: values}
}

func bar(label string, value float64) loadtest.Bar { return loadtest.Bar{Label: label, Value: value} }

// curve places values at first, first + step, and so on.
func curve(label string, first, step float64, values []float64) loadtest.Curve {
	c := loadtest.Curve{Label: label, Y: values}
	for i := range values {
		c.X = append(c.X, first+float64(i)*step)
	}
	return c
}
