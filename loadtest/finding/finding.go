// Package finding holds what an experiment concludes from a run: its claims
// with their verdicts, and the numbers of the figures that support them.
package finding

import "github.com/stampede/stampede/loadtest/run"

// Verdict is the judgement on one claim of an article.
type Verdict string

// A claim is Inconclusive when the run could not test it fairly.
const (
	Reproduced   Verdict = "reproduced"
	Differs      Verdict = "differs"
	Inconclusive Verdict = "inconclusive"
)

// Claim is one row of claims.json and of the report's scoreboard.
type Claim struct {
	ID        string  `json:"id"`
	Statement string  `json:"statement"` // the claim in a few words
	Article   string  `json:"article"`   // the article's figure
	Measured  string  `json:"measured"`
	Band      string  `json:"band"` // what counts as reproduced
	Verdict   Verdict `json:"verdict"`
	Reason    string  `json:"reason,omitempty"` // why it differs or is inconclusive
}

// Finding is what one experiment's Run says: one section of the report.
type Finding struct {
	Run      *run.Run
	Question string
	Title    string // the measured finding
	Why      string // a few plain sentences
	Claims   []Claim

	// Strips names the arms worth drawing over time, on shared axes.
	Strips []string
	Bars   []Bars
	Curves []Curves
}

// Bars is a figure that compares a few labelled values.
type Bars struct {
	Title string
	Unit  string
	Bars  []Bar
}

// Bar is one value of Bars.
type Bar struct {
	Label string
	Value float64
}

// Curves is a figure of lines over one x axis.
type Curves struct {
	Title  string
	XLabel string
	YLabel string
	LogY   bool
	Curves []Curve
}

// Curve is one line of Curves.
type Curve struct {
	Label string
	X, Y  []float64
}
