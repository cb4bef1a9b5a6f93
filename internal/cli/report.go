package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/report"
	"github.com/stampede/stampede/loadtest/resultfile"
	"github.com/stampede/stampede/loadtest/run"
)

type reportCmd struct {
	Paths []string `arg:"" name:"path" help:"A run's folder or run.json, a folder from reproduce, or Vegeta's gob, JSON or CSV results. Several are set side by side."`
	Out   string   `placeholder:"DIR" help:"A new or empty folder for the report. Default: results/<timestamp>."`
}

func (c *reportCmd) Run() error {
	runs, labels, err := resultfile.OpenAll(c.Paths)
	if err != nil {
		return err
	}
	out, err := newOutput(c.Out)
	if err != nil {
		return err
	}
	defer out.close()

	if distinctExperiments(runs) {
		return saveExperiments(runs, out.dir)
	}
	measured := run.SideBySide(runs, labels)
	if len(measured.Arms) == 0 {
		return errors.New("these runs sent no load, so there is nothing to set side by side")
	}
	if len(measured.Arms) > run.MaxArms {
		return fmt.Errorf("these runs have %d arms, and a report draws up to %d: name fewer", len(measured.Arms), run.MaxArms)
	}
	measured.Command = cmp.Or(measured.Command, attack.Command(append([]string{"report"}, c.Paths...)...))
	dir, err := saveRun(measured, out.dir)
	fmt.Println(measured.Environment)
	report.Table(os.Stdout, measured)
	printReportPath(dir)
	return err
}

// distinctExperiments reports whether the runs make up one report of reproduce's.
func distinctExperiments(runs []*run.Run) bool {
	seen := map[string]bool{"": true}
	for _, measured := range runs {
		if seen[measured.Experiment] {
			return false
		}
		seen[measured.Experiment] = true
	}
	return true
}
