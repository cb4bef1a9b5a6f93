package run

import "slices"

// Median returns the middle of one or more values. Unlike the mean, it is not moved by one
// round in which the machine was busy.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
