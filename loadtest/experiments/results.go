package experiments

import (
	"math"
	"slices"
	"time"

	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

// results gives a judge access to a Run. Anything that is missing reads as zero, and makes
// the whole finding inconclusive.
type results struct {
	run        *run.Run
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
	return arm{run.Arm{Settings: &run.Settings{}, Totals: run.Totals{OriginLoads: zero, PeakLoads: zero, OutdatedReads: zero}}}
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
type arm struct{ run.Arm }

func (a arm) loads() float64    { return float64(*a.Totals.OriginLoads) }
func (a arm) peak() float64     { return float64(*a.Totals.PeakLoads) }
func (a arm) outdated() float64 { return float64(*a.Totals.OutdatedReads) }

// servedAll reports whether the arm had requests, and answered every one.
func (a arm) servedAll() bool { return a.Totals.Requests > 0 && a.all().count(run.ServerError) == 0 }

// options are those that the arm's cache ran with, its defaults included.
func (a arm) options() cache.Options {
	return caches.OptionsInForce(cache.Strategy(a.Strategy), *a.Settings)
}

func (a arm) all() window { return a.Buckets }

// steady is the time after the warm-up.
func (a arm) steady() window {
	return a.during(time.Duration(a.WarmupMS)*time.Millisecond, math.MaxInt64)
}

// during is the buckets that lie wholly between two times.
func (a arm) during(from, to time.Duration) window {
	return slices.DeleteFunc(slices.Clone(a.Buckets), func(b run.Bucket) bool {
		return b.Start() < from || b.Start()+run.BucketWidth > to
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

// window is some of an arm's buckets, in order.
type window []run.Bucket

// count is the requests with any of the outcomes; with none, all requests.
func (w window) count(outcomes ...run.Outcome) (n float64) {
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
		peak = max(peak, w[i:min(i+int(span/run.BucketWidth), len(w))].loads())
	}
	return peak
}

func (w window) seconds() float64 { return float64(len(w)) * run.BucketWidth.Seconds() }

// bars makes a figure of labels and their values.
func bars(title, unit string, values ...finding.Bar) finding.Bars {
	return finding.Bars{Title: title, Unit: unit, Bars: values}
}

func bar(label string, value float64) finding.Bar { return finding.Bar{Label: label, Value: value} }

// curve places values at first, first + step, and so on.
func curve(label string, first, step float64, values []float64) finding.Curve {
	c := finding.Curve{Label: label, Y: values}
	for i := range values {
		c.X = append(c.X, first+float64(i)*step)
	}
	return c
}
