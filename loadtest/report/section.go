package report

import (
	"fmt"
	"path"
	"slices"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/loadtest/run"
)

// section gives templates the parts of one experiment.
type section struct {
	finding.Finding
	View runView
}

// picture is a PNG of a section, with its path from the report's folder.
type picture struct {
	Path, Title string
	figure      *chart.Figure
}

func (s section) writeFolder(out *folder) {
	writeArmPictures(out, s.Run.Experiment, s.Run)
	for _, p := range s.Pictures() {
		if p.figure != nil {
			out.write(p.Path, p.figure.PNG)
		}
	}
	out.write(path.Join(s.Run.Experiment, pageFile), page("experiment.html", s))
}

// Pictures lists the section's PNG files. A picture has no figure if writeArmPictures
// already draws that file.
func (s section) Pictures() []picture {
	var pictures []picture
	add := func(name, title string, figure *chart.Figure) {
		pictures = append(pictures, picture{path.Join(s.Run.Experiment, name), title, figure})
	}
	switch arms := armsNamed(s.Run, s.Strips...); len(arms) {
	case 0:
	case len(s.Run.Arms):
		add(comparisonFile, s.Title, nil)
	case 1:
		add(arms[0].Name+".png", s.Title, nil)
	default:
		add("figure-strips.png", s.Title, chart.Comparison(s.Run, chart.SharedAxes(arms...), arms...))
	}
	for i, bars := range s.Bars {
		add(fmt.Sprintf("figure-bars-%d.png", i+1), bars.Title, chart.Bars(bars, fileFigureWidth).WithFooter(s.Run))
	}
	for i, curves := range s.Curves {
		add(fmt.Sprintf("figure-curves-%d.png", i+1), curves.Title, chart.Curves(curves, fileFigureWidth).WithFooter(s.Run))
	}
	return pictures
}

func (s section) Lanes() []lane { return lanes(armsNamed(s.Run, s.Strips...)) }

// OtherLanes are the arms that the section itself does not draw.
func (s section) OtherLanes() []lane {
	return lanes(slices.DeleteFunc(slices.Clone(s.Run.Arms), func(arm run.Arm) bool {
		return slices.Contains(s.Strips, arm.Name)
	}))
}

// armsNamed skips names that an interrupted run did not get to.
func armsNamed(measured *run.Run, names ...string) []run.Arm {
	var arms []run.Arm
	for _, name := range names {
		if i := slices.IndexFunc(measured.Arms, func(arm run.Arm) bool { return arm.Name == name }); i >= 0 {
			arms = append(arms, measured.Arms[i])
		}
	}
	return arms
}
