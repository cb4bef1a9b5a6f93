package chart

import (
	"math"
	"time"

	"gonum.org/v1/plot"
)

// scale is the range of an axis, with its labelled ticks.
type scale struct {
	min, max float64
	mapping  plot.Normalizer
	ticks    []plot.Tick
}

// share says how far along the axis v lies, from 0 at its start to 1 at its end.
func (s scale) share(v float64) float64 {
	return s.mapping.Normalize(s.min, s.max, min(max(v, s.min), s.max))
}

// roundStep is the smallest of 1, 2, 5, 10, 20... that is at least v.
func roundStep(v float64) float64 {
	decade := math.Pow(10, math.Floor(math.Log10(v)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*decade >= v {
			return factor * decade
		}
	}
	return 10 * decade
}

// steppedScale has a tick at every multiple of step.
func steppedScale(low, high, step float64, name func(float64) string) scale {
	s := scale{min: low, max: high, mapping: plot.LinearScale{}}
	first := math.Ceil(low / step)
	for i := range int(math.Floor(high/step+1e-9)-first) + 1 {
		v := (first + float64(i)) * step
		s.ticks = append(s.ticks, plot.Tick{Value: v, Label: name(v)})
	}
	return s
}

// linearScale has at most the given number of intervals between its ticks.
func linearScale(low, high, intervals float64) scale {
	if high <= low {
		high = low + max(1, math.Abs(low))
	}
	return steppedScale(low, high, roundStep((high-low)/intervals), shortNumber)
}

// countScale starts at zero, has whole ticks, and leaves room above the peak.
func countScale(peak int64) scale {
	high := float64(max(peak, 1)) * 1.15
	return steppedScale(0, high, max(1, roundStep(high/3)), shortNumber)
}

// logScale covers two positive values, with a tick at some powers of ten.
func logScale(low, high, intervals float64, name func(float64) string) scale {
	first := math.Floor(math.Log10(low))
	last := max(math.Ceil(math.Log10(high)), first+1)
	s := scale{min: math.Pow(10, first), max: math.Pow(10, last), mapping: plot.LogScale{}}
	for power := last; power >= first; power -= math.Ceil((last - first) / intervals) {
		v := math.Pow(10, power)
		s.ticks = append(s.ticks, plot.Tick{Value: v, Label: name(v)})
	}
	return s
}

// timeScale is in milliseconds, and is labelled in the unit that suits its length.
func timeScale(fromMS, toMS int64, pixels float64) scale {
	unit, symbol := time.Second, " s"
	switch length := time.Duration(toMS-fromMS) * time.Millisecond; {
	case length > 3*time.Hour:
		unit, symbol = time.Hour, " h"
	case length > 4*time.Minute:
		unit, symbol = time.Minute, " min"
	}
	intervals := min(pixels/(1.4*quietText.width("000"+symbol)), 10)
	unitMS := float64(unit.Milliseconds())
	step := roundStep(float64(toMS-fromMS)/unitMS/intervals) * unitMS
	return steppedScale(float64(fromMS), float64(toMS), step, func(ms float64) string {
		return Number(ms/unitMS) + symbol
	})
}
