package report

import (
	"slices"
	"strconv"

	"github.com/stampede/stampede/loadtest/run"
)

// race is a timeline laid out with a lane for each actor.
type race struct {
	Title  string
	Actors []string
	Moves  []move
}

// move is a step, with what it changed.
type move struct {
	run.Step
	Number, Lane                  int
	DatabaseChanged, CacheChanged bool
}

func newRace(timeline run.Timeline) race {
	r := race{Title: timeline.Title}
	for i, step := range timeline.Steps {
		if !slices.Contains(r.Actors, step.Actor) {
			r.Actors = append(r.Actors, step.Actor)
		}
		before := timeline.Steps[max(i-1, 0)]
		r.Moves = append(r.Moves, move{
			Step: step, Number: i + 1, Lane: slices.Index(r.Actors, step.Actor),
			DatabaseChanged: step.Database != before.Database, CacheChanged: step.Cache != before.Cache,
		})
	}
	return r
}

// Table is the race for formats without styles.
func (r race) Table() grid {
	g := grid{Header: slices.Concat([]string{"Step"}, r.Actors, []string{"Database", "Cache"})}
	for _, m := range r.Moves {
		actions := make([]string, len(r.Actors))
		actions[m.Lane] = m.Action
		g.Rows = append(g.Rows, slices.Concat([]string{strconv.Itoa(m.Number)}, actions, []string{m.Database, m.Cache}))
	}
	return g
}
