package main

import (
	"context"

	"github.com/stampede/stampede/loadtest/run"
)

// alternate measures each arm once per round, and returns the results by arm and
// round. Each round starts one arm later, so a drifting machine favours none.
func alternate[Arm, Result any](ctx context.Context, rounds int, arms []Arm, measure func(arm Arm, round int) (Result, error)) ([][]Result, error) {
	results := make([][]Result, len(arms))
	for round := range rounds {
		for turn := range arms {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			i := (round + turn) % len(arms)
			result, err := measure(arms[i], round)
			if err != nil {
				return nil, err
			}
			results[i] = append(results[i], result)
		}
	}
	return results, nil
}

// series holds one figure for each round.
type series []float64

func seriesOf[Result any](rounds []Result, figure func(Result) float64) (s series) {
	for _, result := range rounds {
		s = append(s, figure(result))
	}
	return s
}

func (s series) median() float64 { return run.Median(s) }

// over divides the two series round by round. Figures of the same round saw the same
// noise, so their ratio cancels it.
func (s series) over(base series) (ratios series) {
	for round, figure := range s {
		ratios = append(ratios, figure/base[round])
	}
	return ratios
}
