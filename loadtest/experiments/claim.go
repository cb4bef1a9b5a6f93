package experiments

import (
	"cmp"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/stampede/stampede/loadtest/finding"
)

// sprintf writes numbers with thousands separators, like the articles' figures that stand
// beside ours.
func sprintf(format string, args ...any) string {
	return message.NewPrinter(language.English).Sprintf(format, args...)
}

// claim is what an article says.
type claim struct {
	id, statement, article string
	// ifDiffers explains a difference that has a known cause.
	ifDiffers string
}

// judged gives the verdict by a band that was fixed before any run. The format and its
// arguments say what was measured.
func (c claim) judged(b band, format string, args ...any) finding.Claim {
	judged := finding.Claim{
		ID: c.id, Statement: c.statement, Article: c.article, Band: b.words,
		Measured: sprintf(format, args...), Verdict: finding.Reproduced,
	}
	if !b.holds {
		judged.Verdict = finding.Differs
		judged.Reason = cmp.Or(c.ifDiffers, sprintf("We measured %s, where the band is %s.", judged.Measured, b.words))
	}
	return judged
}

// aboutSpeed makes a claim about speed inconclusive if a backend was embedded.
func (r *results) aboutSpeed(claim finding.Claim) finding.Claim {
	if !r.run.Environment.Real() {
		claim.Verdict, claim.Reason = finding.Inconclusive, "Embedded backends do not have the speed of real ones."
	}
	return claim
}

// ratio is 0 rather than infinite or undefined when nothing was measured.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
