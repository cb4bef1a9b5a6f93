package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/ranking"
	"github.com/stampede/stampede/loadtest/run"
)

const (
	rankingFile = "ranking.json"
	apartTitle  = "Never the pick, because this workload has writes"
)

// verdict presents a run's ranking.
type verdict struct {
	ranking.Ranking
	measured *run.Run
}

// verdictOf is nil for a run that is not one to rank.
func verdictOf(measured *run.Run) *verdict {
	if !ranking.Applies(measured) {
		return nil
	}
	return &verdict{ranking.Of(measured), measured}
}

func (v verdict) Grounds() string    { return strings.TrimSpace(strings.TrimPrefix(v.Reason, v.Answer)) }
func (v verdict) Rule() string       { return ranking.Rule }
func (v verdict) ApartTitle() string { return apartTitle }

func (v verdict) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v.Ranking)
}

// terminalPlaces lists the places for a terminal, and is empty if there is no ranking.
func (v verdict) terminalPlaces() string {
	if len(v.Places) == 0 {
		return ""
	}
	var lines strings.Builder
	list := func(places []ranking.Place) {
		for _, place := range places {
			rank := ""
			if place.Rank > 0 {
				rank = fmt.Sprint(place.Rank, ".")
			}
			label := fmt.Sprintf("%4s %-14s ", rank, printable(place.Name))
			for line := range strings.Lines(wrap(place.Standing, terminalWidth-20)) {
				lines.WriteString(label + line)
				label = strings.Repeat(" ", 20)
			}
		}
	}
	list(v.Places)
	if len(v.Apart) > 0 {
		lines.WriteString("\n" + apartTitle + ":\n")
		list(v.Apart)
	}
	return "\n" + lines.String() + "\n" + paragraph(ranking.Rule) + "\n"
}

// Scorecard is the one chart that compares every arm. On a page it needs no title, because
// the answer is the page's own heading.
func (v verdict) Scorecard(titled bool) *chart.Figure {
	arms := v.measured.Arms
	shown := []ranking.Criterion{ranking.BlockedReads, ranking.OriginLoads, ranking.PeakLoads, ranking.MedianRead}
	if slices.ContainsFunc(arms, func(arm run.Arm) bool { return arm.Totals.Outcomes[run.ServerError] > 0 }) {
		shown = slices.Insert(shown, 0, ranking.FailedRequests)
	}
	if slices.ContainsFunc(arms, func(arm run.Arm) bool { return arm.Totals.Writes.Count > 0 }) {
		shown = append(shown, ranking.MedianWrite)
	}
	if slices.ContainsFunc(arms, run.Arm.HasWrites) {
		shown = append(shown, ranking.OutdatedReads)
	}
	card := chart.Scorecard{Lead: "Shorter bars are better. A blocked read had to wait for the database. " +
		"Columns are compared from left to right. The first difference beyond the noise decides, and is marked in orange."}
	if titled {
		card.Title = v.Answer
	}
	for _, c := range shown {
		card.Columns = append(card.Columns, strings.ToUpper(c.Name[:1])+c.Name[1:])
	}
	add := func(heading string, picked bool, places []ranking.Place) {
		group := chart.ScoreGroup{Heading: heading, Picked: picked}
		for _, place := range places {
			row := chart.ScoreRow{Name: place.Name}
			for _, c := range shown {
				row.Scores = append(row.Scores, chart.Score{Value: c.Value(place.Arm), Text: c.Format(c.Value(place.Arm)), Decisive: place.LostOn == c.Name})
			}
			group.Rows = append(group.Rows, row)
		}
		card.Groups = append(card.Groups, group)
	}
	if len(v.Places) == 0 {
		var unranked []ranking.Place
		for _, arm := range arms {
			unranked = append(unranked, ranking.Place{Arm: arm, Name: arm.Name})
		}
		card.Lead = "These figures are what was measured, in no order. Do not choose a strategy by them."
		add("", false, unranked)
		return card.Draw()
	}
	tied := len(slices.DeleteFunc(slices.Clone(v.Places), func(p ranking.Place) bool { return p.Rank > 1 }))
	add("Best", true, v.Places[:tied])
	add("Behind, in order", false, v.Places[tied:])
	add(apartTitle+": these can serve outdated reads or lose writes", false, v.Apart)
	return card.Draw()
}
