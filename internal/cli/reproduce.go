package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stampede/stampede/loadtest/experiments"
	"github.com/stampede/stampede/loadtest/report"
	"github.com/stampede/stampede/loadtest/run"
)

type reproduceCmd struct {
	Experiments []string `arg:"" optional:"" name:"experiment" help:"Which to run. Default: all."`
	List        bool     `help:"List the experiments, and run nothing."`
	Quick       bool     `help:"Shorten the experiments. The bands stay the same."`
	Out         string   `placeholder:"DIR" help:"A new or empty folder for the results. Default: results/<timestamp>."`

	Addresses backendFlags `embed:"" group:"Backends"`
}

func (c *reproduceCmd) Run(ctx context.Context) (err error) {
	chosen, err := experiments.Select(typedNames(c.Experiments)...)
	if err != nil {
		return err
	}
	if c.List {
		for _, e := range chosen {
			fmt.Printf("%-23s %4.0f s  %s\n", e.Name, c.takes(e).Seconds(), e.Question)
		}
		return nil
	}
	out, err := newOutput(c.Out)
	if err != nil {
		return err
	}
	defer out.close()
	lab := experiments.Lab{Quick: c.Quick}
	if lab.Binary, err = os.Executable(); err != nil {
		return err
	}
	if lab.Backends, err = c.Addresses.open(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lab.Backends.Close()) }()
	fmt.Printf("Reproducing on %s.\n", run.Environment(lab.Backends.Environment))

	// Whatever ends the series, the experiments before it are saved.
	runs, err := c.runAll(ctx, lab, chosen)
	if len(runs) > 0 {
		err = errors.Join(err, saveExperiments(runs, out.dir))
	}
	if err == nil && ctx.Err() != nil {
		return errInterruptedButSaved
	}
	return err
}

// runAll goes on past an experiment that fails, whose claims are then inconclusive. It
// returns the first such error.
func (c *reproduceCmd) runAll(ctx context.Context, lab experiments.Lab, chosen []experiments.Experiment) (runs []*run.Run, failed error) {
	for i, e := range chosen {
		fmt.Printf("[%d/%d] %s, about %v left in all\n", i+1, len(chosen), e.Name, c.takes(chosen[i:]...))
		measured, err := c.runOne(ctx, lab, e)
		if err == nil && !measured.Interrupted && experiments.Lagged(measured) {
			fmt.Println("The generator lagged; measuring once more.")
			measured, err = c.runOne(ctx, lab, e)
		}
		failed = cmp.Or(failed, err)
		if runs = append(runs, measured); measured.Interrupted {
			break
		}
	}
	return runs, failed
}

func (c *reproduceCmd) runOne(ctx context.Context, lab experiments.Lab, e experiments.Experiment) (*run.Run, error) {
	defer showProgress(e.Name, c.takes(e)).stop()
	return lab.Run(ctx, e)
}

func (c *reproduceCmd) takes(chosen ...experiments.Experiment) (total time.Duration) {
	for _, e := range chosen {
		if c.Quick {
			total += e.TakesQuick
		} else {
			total += e.Takes
		}
	}
	return total
}

// saveExperiments judges the runs, and writes and prints their report.
func saveExperiments(runs []*run.Run, dir string) error {
	findings, err := experiments.Judge(runs...)
	if err != nil {
		return err
	}
	dir, err = keep(dir, func(dir string) error {
		for _, measured := range runs {
			if err := measured.Save(filepath.Join(dir, measured.Experiment)); err != nil {
				return err
			}
		}
		return report.WriteFindings(dir, findings)
	})
	for _, finding := range findings {
		fmt.Printf("\n%s: %s\n", finding.Run.Experiment, finding.Title)
		for _, claim := range finding.Claims {
			fmt.Printf("  %-12s  %-26s  %s\n", claim.Verdict, claim.ID, claim.Measured)
		}
	}
	fmt.Println()
	printReportPath(dir)
	return err
}

// typedNames splits and lowers a list of names, since people type them with commas and
// capitals.
func typedNames(words []string) []string {
	return strings.Fields(strings.ToLower(strings.ReplaceAll(strings.Join(words, " "), ",", " ")))
}

var errInterruptedButSaved = fmt.Errorf("%w; what was measured is saved", errInterrupted)
