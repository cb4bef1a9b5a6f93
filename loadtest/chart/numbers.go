package chart

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/stampede/stampede/loadtest/run"
)

// Number writes v as the charts do: whole numbers in full, with thousands
// separators, and fractions to three significant digits.
func Number(v float64) string {
	switch {
	case !finite(v):
		return run.Unknown
	case math.Abs(v) >= 100:
		return humanize.Commaf(math.Round(v))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Count writes a number of things, such as "1 error" or "2,003 origin loads".
func Count(n int64, singular string) string {
	if n == 1 {
		return "1 " + singular
	}
	return humanize.Comma(n) + " " + singular + "s"
}

// Share writes part of a whole as a percentage. It rounds down, so that it claims 100% only
// when nothing is missing.
func Share(part, whole int64) string {
	return Number(math.Floor(1000*float64(part)/float64(whole))/10) + "%"
}

// Millis writes a latency with its unit, no finer than it can be measured.
func Millis(ms float64) string {
	switch {
	case !finite(ms):
		return run.Unknown
	case ms >= 1000:
		return Number(ms/1000) + " s"
	case ms >= 10:
		return Number(math.Round(ms)) + " ms"
	case ms >= 1:
		return Number(math.Round(ms*10)/10) + " ms"
	default:
		return Number(math.Round(ms*100)/100) + " ms"
	}
}

// shortNumber fits in the margin of an axis: 20,000 becomes 20k.
func shortNumber(v float64) string {
	if math.Abs(v) < 10_000 {
		return Number(v)
	}
	return strings.ReplaceAll(humanize.SIWithDigits(v, 1, ""), " ", "")
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
