package chart

import (
	"image/color"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/stampede/stampede/loadtest/run"
)

type swatch int

const (
	boxSwatch swatch = iota
	lineSwatch
	dashSwatch
	hatchSwatch
	dotSwatch
)

const swatchRoom = 16

// key is one entry of a legend.
type key struct {
	text   string
	swatch swatch
	color  color.NRGBA
}

// legend appends keys at the bottom of the figure, in as many lines as needed.
func (f *Figure) legend(keys []key, left float64) {
	x := left
	for _, k := range keys {
		k.text = plainText.shorten(k.text, f.width-left-swatchRoom)
		width := swatchRoom + plainText.width(k.text)
		if x > left && x+width > f.width {
			x = left
			f.height += plainText.lineHeight()
		}
		f.key(k, point{x, f.height + 13})
		x += width + 16
	}
	f.height += plainText.lineHeight()
}

// key draws a swatch and its text, on the baseline that starts at the point.
func (f *Figure) key(k key, at point) {
	square := box{at.x, at.y - 10, at.x + 11, at.y + 1}
	switch k.swatch {
	case boxSwatch:
		f.fill(k.color, square.corners())
	case lineSwatch:
		f.add(solid, k.color, 2, []point{{at.x, at.y - 4}, {at.x + 12, at.y - 4}})
	case dashSwatch:
		f.add(dashed, k.color, 1.25, []point{{at.x, at.y - 4}, {at.x + 12, at.y - 4}})
	case hatchSwatch:
		f.hatch(square)
	case dotSwatch:
		f.add(dotted, k.color, dotSize, []point{{at.x + 6, at.y - 4}})
	}
	f.write(plainText, point{at.x + swatchRoom, at.y}, k.text)
}

func (f *Figure) hatch(b box) {
	var lines [][]point
	for y := b.top + 1.5; y < b.bottom; y += 4 {
		lines = append(lines, []point{{b.left, y}, {b.right, y}})
	}
	f.fill(veil, b.corners())
	f.add(solid, steel, 1, lines...)
}

// keys returns the legend's entries, only for what the strips really show.
func (s strips) keys(hasDots bool) []key {
	var keys []key
	for _, outcome := range run.Outcomes {
		if !slices.ContainsFunc(s.columns, func(c column) bool { return c.seen[outcome] }) {
			continue
		}
		name := outcomeName(outcome, s.arm.Totals)
		if w := s.arm.Workload; outcome == run.Write && w.OutsideWrites > 0 && w.Writes == 0 {
			name = "write in SQL, past the cache"
		}
		keys = append(keys, key{name, boxSwatch, outcomeColors[outcome]})
	}
	if hasDots {
		keys = append(keys, key{"only a few", dotSwatch, steel})
	}
	if slices.ContainsFunc(s.columns, func(c column) bool { return c.outdated > 0 }) {
		keys = append(keys, key{"outdated read", boxSwatch, magenta})
	}
	if slices.ContainsFunc(s.columns, func(c column) bool { return c.unfinished }) {
		keys = append(keys, key{text: "unfinished", swatch: hatchSwatch})
	}
	return keys
}

// usualCodes are the statuses with which Stampede's own service answers a read.
var usualCodes = map[run.Outcome]int{
	run.Hit:    http.StatusOK,
	run.Waited: http.StatusOK,
	run.Stale:  http.StatusOK,
	run.Miss:   http.StatusCreated,
	run.Bypass: http.StatusCreated,
	run.Early:  http.StatusAccepted,
}

// outcomeName is "miss (201)", or just "miss" if the codes seen do not bear that out.
func outcomeName(outcome run.Outcome, totals run.Totals) string {
	word := strings.ReplaceAll(string(outcome), "_", " ")
	if code, known := statusOf(outcome, totals); known {
		return word + " (" + strconv.Itoa(code) + ")"
	}
	return word
}

func statusOf(outcome run.Outcome, totals run.Totals) (code int, known bool) {
	var answers, failures []int
	for code := range totals.Codes {
		if code == 0 || code >= http.StatusBadRequest && code != http.StatusNotFound {
			failures = append(failures, code)
		} else {
			answers = append(answers, code)
		}
	}
	switch {
	case outcome == run.GeneratorError:
		return 0, false
	case outcome == run.ServerError:
		if len(failures) != 1 {
			return 0, false
		}
		return failures[0], failures[0] != 0 && totals.Codes[failures[0]] == totals.Outcomes[outcome]
	case len(answers) == 1:
		return answers[0], true
	case totals.Codes[http.StatusNotFound] > 0: // A hit or a miss may have been a 404.
		return 0, false
	}
	code, known = usualCodes[outcome]
	var claimed int64
	for other, usual := range usualCodes {
		if usual == code {
			claimed += totals.Outcomes[other]
		}
	}
	return code, known && claimed > 0 && totals.Codes[code] >= claimed
}
