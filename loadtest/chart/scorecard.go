package chart

import (
	"image/color"
	"strings"
)

// Scorecard compares many arms on a few figures: a row for each arm, and a column of bars
// for each figure.
type Scorecard struct {
	Title, Lead string
	Columns     []string
	Groups      []ScoreGroup
}

// ScoreGroup is some rows under a heading. Those of a Picked group stand out.
type ScoreGroup struct {
	Heading string
	Picked  bool
	Rows    []ScoreRow
}

// ScoreRow is one arm, with a score for each column.
type ScoreRow struct {
	Name   string
	Scores []Score
}

// Score is the length of a bar, and the text at its end.
type Score struct {
	Value float64
	Text  string
	// Decisive marks the score that cost its arm the lead.
	Decisive bool
}

// Sizes in pixels.
const (
	scorecardWidth = 960
	scoreNameRoom  = 120
	scoreTextRoom  = 56
	scoreRowHeight = 22
)

// Draw lays the scorecard out. Each column has its own scale, from zero.
func (s Scorecard) Draw() *Figure {
	f := &Figure{width: scorecardWidth, description: s.Title}
	f.paragraph(nameText, s.Title)
	f.paragraph(leadText, s.Lead)
	columnWidth := (f.width - scoreNameRoom) / float64(len(s.Columns))
	left := func(column int) float64 { return scoreNameRoom + float64(column)*columnWidth }

	top, longest := f.height+rowGap/2, make([]float64, len(s.Columns))
	for i, name := range s.Columns {
		heading := &Figure{width: 0.8 * columnWidth} // A browser may use a wider font.
		heading.paragraph(boldText, name)
		f.place(heading, point{left(i), top})
		for _, group := range s.Groups {
			for _, row := range group.Rows {
				longest[i] = max(longest[i], row.Scores[i].length())
			}
		}
	}
	for _, group := range s.Groups {
		if len(group.Rows) == 0 {
			continue
		}
		name, usual := f.beginGroup(group)
		for _, row := range group.Rows {
			y := f.height
			f.write(name, point{8, y + 15}, name.shorten(row.Name, scoreNameRoom-12))
			var texts []string
			for i, score := range row.Scores {
				end := left(i) + 1 // Zero still shows where its bar would start.
				if longest[i] > 0 {
					end += score.length() / longest[i] * (columnWidth - scoreTextRoom)
				}
				paint := usual
				if score.Decisive {
					paint = orange
				}
				f.fill(paint, box{left(i), y + 4, end, y + scoreRowHeight - 4}.corners())
				f.write(name, point{end + 4, y + 15}, score.Text)
				texts = append(texts, s.Columns[i]+" "+score.Text)
			}
			f.description += " " + row.Name + ": " + strings.Join(texts, ", ") + "."
			f.height += scoreRowHeight
		}
	}
	return f
}

// beginGroup draws a group's heading and background, and returns the style of its text and bars.
func (f *Figure) beginGroup(group ScoreGroup) (textStyle, color.NRGBA) {
	f.height += 6
	f.add(solid, silver, 1, []point{{0, f.height}, {f.width, f.height}})
	f.height += 4
	f.paragraph(quietText, group.Heading)
	if !group.Picked {
		return plainText, steel
	}
	f.fill(paleBlue, box{0, f.height, f.width, f.height + float64(scoreRowHeight*len(group.Rows))}.corners())
	return boldText, blue
}

func (s Score) length() float64 {
	if !finite(s.Value) {
		return 0
	}
	return max(s.Value, 0)
}
