package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/report"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

type attackCmd struct {
	Strategies []string `arg:"" optional:"" name:"strategy" help:"Any of ${strategies}; or all, to rank them. Default: the first four."`

	Target     []string    `placeholder:"URL" sep:"none" help:"A running instance, or a load balancer before several. Repeatable. Cache flags that you leave out are then the instance's own."`
	Instances  int         `default:"1" help:"Instances to start, if there is no --target."`
	URL        []string    `placeholder:"URL" sep:"none" help:"Load this endpoint of your own instead of a strategy. Repeatable. {id} in it takes --keys and --zipf."`
	Header     []string    `placeholder:"'NAME: VALUE'" sep:"none" help:"A request header for --url. Repeatable. Its value is never saved."`
	OneAtATime bool        `help:"Load the strategies in turn instead of side by side, for loads that fill the machine."`
	Fault      []faultFlag `placeholder:"KIND@START[+LENGTH]" help:"Break something during the run, as in redis-cut@10s+5s. Repeatable. Also redis-frozen, cache-emptied, db-slow, db-down and instance-killed."`
	Out        string      `placeholder:"DIR" help:"A new or empty folder for the results. Default: results/<timestamp>."`

	Workload  run.Workload `embed:"" group:"Workload"`
	Replay    replayFlags  `embed:"" group:"Real traffic"`
	Addresses backendFlags `embed:"" group:"Backends"`
	Settings  run.Settings `embed:"" group:"Caches"`

	// unsuitable says why the instances' Redis cannot support a strategy.
	unsuitable map[cache.Strategy]string
}

func (c *attackCmd) Run(ctx context.Context, flags *kong.Context) (err error) {
	if err := c.check(flags); err != nil {
		return err
	}
	out, err := newOutput(c.Out)
	if err != nil {
		return err
	}
	defer out.close()
	defer func() { err = errors.Join(err, c.Replay.close()) }()
	if err := c.Replay.open(ctx, typedFlags(flags), &c.Workload); err != nil {
		return err
	}
	if err := c.checkFaults(); err != nil {
		return err
	}

	site, err := c.openSite(ctx, flags)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, site.close()) }()
	if err := c.learnUnsuitable(ctx, site); err != nil {
		return err
	}
	plans, err := c.plans(site)
	if err != nil {
		return err
	}
	measured := run.New(c.command(), site.environment)
	if len(c.URL) > 0 {
		c.announceOutside()
	} else {
		fmt.Printf("Loading %s on %s.\nEach strategy gets %s; %s.\n", chart.Count(int64(len(site.targets)), "target"), site.environment, plans[0].Workload, c.Settings)
		c.Replay.explainSpeed(c.Settings)
	}

	for i := range plans {
		export := &lazyFile{path: filepath.Join(out.dir, plans[i].Name+exportSuffix)}
		defer func() { err = errors.Join(err, export.Close()) }()
		plans[i].Export = export
	}
	if measured.Arms, err = c.load(ctx, plans); len(measured.Arms) == 0 {
		return err
	}
	measured.Interrupted = ctx.Err() != nil
	return errors.Join(err, c.conclude(measured, out.dir), c.leftOutAsUnsuitable())
}

// load returns the arms that ran, even if a later one could not.
func (c *attackCmd) load(ctx context.Context, plans []attack.Plan) (arms []run.Arm, err error) {
	together := len(plans)
	if c.OneAtATime {
		together = 1
	}
	progress := showProgress("loading", time.Duration(len(plans)/together)*c.Workload.Duration)
	defer progress.stop()
	for batch := range slices.Chunk(plans, together) {
		done, err := attack.SideBySide(ctx, batch...)
		if arms = append(arms, done...); err != nil || ctx.Err() != nil {
			return arms, err
		}
	}
	return arms, nil
}

func (c *attackCmd) conclude(measured *run.Run, dir string) error {
	dir, unsaved := saveRun(measured, dir)
	report.Table(os.Stdout, measured)
	printReportPath(dir)
	if unsaved != nil {
		return unsaved
	}
	if measured.Interrupted {
		return errInterruptedButSaved
	}
	if len(c.URL) > 0 {
		return outsideFailure(measured.Arms)
	}
	if !slices.ContainsFunc(measured.Arms, func(arm run.Arm) bool { return arm.Totals.Requests > arm.Totals.Codes[0] }) {
		return errors.New("no request got an answer")
	}
	return nil
}
