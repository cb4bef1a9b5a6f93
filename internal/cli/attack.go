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

	"github.com/stampede/stampede/loadtest"
	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/report"
	"github.com/stampede/stampede/storage"
)

type attackCmd struct {
	Strategies []string `arg:"" optional:"" name:"strategy" help:"Any of ${strategies}; or all, to rank them. Default: the first four."`

	Target     []string `placeholder:"URL" sep:"none" help:"A running instance, or a load balancer before several. Repeatable. Cache flags that you leave out are then the instance's own."`
	Instances  int      `default:"1" help:"Instances to start, if there is no --target."`
	URL        string   `placeholder:"URL" help:"Load this endpoint of your own instead of a strategy."`
	Header     []string `placeholder:"'NAME: VALUE'" sep:"none" help:"A request header for --url. Repeatable. Its value is never saved."`
	OneAtATime bool     `help:"Load the strategies in turn instead of side by side, for loads that fill the machine."`
	Out        string   `placeholder:"DIR" help:"A new or empty folder for the results. Default: results/<timestamp>."`

	Workload  workloadFlags     `embed:"" group:"Workload"`
	Addresses storage.Addresses `embed:"" group:"Backends"`
	Settings  storage.Settings  `embed:"" group:"Caches"`
}

// workloadFlags converts to a loadtest.Workload.
type workloadFlags struct {
	Rate       float64       `default:"500" type:"rate" help:"Requests for each strategy, such as 500, 500/s or 50/100ms."`
	Clients    int           `help:"Instead of a rate, this many clients that each wait for their answer."`
	Duration   time.Duration `default:"30s" help:"How long to send."`
	Keys       int           `default:"1" help:"How many items to ask for."`
	Zipf       float64       `help:"Skew of their popularity: 0 is uniform, 1 is typical of the web."`
	Writes     float64       `type:"share" help:"Share of requests that write, such as 0.01 or 1%."`
	Large      bool          `help:"Use the 250 KB items."`
	Absent     float64       `type:"share" help:"Share of reads for ids that do not exist."`
	AbsentKeys int           `help:"How many such ids there are. Default: each one is new."`
	Seed       uint64        `default:"1" help:"Seed of the workload."`
}

func (c *attackCmd) Run(ctx context.Context, flags *kong.Context) (err error) {
	if err := c.check(flags); err != nil {
		return err
	}
	out, err := newOutput(c.Out)
	if err != nil {
		return err
	}
	defer out.discardIfUnused()

	site, err := c.openSite(ctx, flags)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, site.close()) }()
	plans, err := c.plans(site)
	if err != nil {
		return err
	}
	run := loadtest.NewRun(c.command(), site.environment)
	if c.URL != "" {
		fmt.Printf("Loading %s: %s.\n", loadtest.RedactURL(c.URL), outsideWorkload(plans[0].Workload))
	} else {
		fmt.Printf("Loading %s on %s.\nEach strategy gets %s; %s.\n", chart.Count(int64(len(site.targets)), "target"), site.environment, plans[0].Workload, c.Settings)
	}

	for i := range plans {
		export := &lazyFile{path: filepath.Join(out.dir, plans[i].Name+".bin")}
		defer func() { err = errors.Join(err, export.Close()) }()
		plans[i].Export = export
	}
	if run.Arms, err = c.load(ctx, plans); len(run.Arms) == 0 {
		return err
	}
	run.Interrupted = ctx.Err() != nil
	return errors.Join(err, c.conclude(run, out.dir))
}

// load returns the arms that ran, even if a later one could not.
func (c *attackCmd) load(ctx context.Context, plans []loadtest.Plan) (arms []loadtest.Arm, err error) {
	together := len(plans)
	if c.OneAtATime {
		together = 1
	}
	progress := showProgress("loading", time.Duration(len(plans)/together)*c.Workload.Duration)
	defer progress.stop()
	for batch := range slices.Chunk(plans, together) {
		done, err := loadtest.Attack(ctx, batch...)
		if arms = append(arms, done...); err != nil || ctx.Err() != nil {
			return arms, err
		}
	}
	return arms, nil
}

func (c *attackCmd) conclude(run *loadtest.Run, dir string) error {
	if err := saveRun(run, dir); err != nil {
		return err
	}
	report.Table(os.Stdout, run)
	printReportPath(dir)
	if c.ranking() {
		fmt.Printf("\n%s\n", report.Rank(run))
	}
	if run.Interrupted {
		return errInterruptedButSaved
	}
	if !slices.ContainsFunc(run.Arms, func(arm loadtest.Arm) bool { return arm.Totals.Requests > arm.Totals.Codes[0] }) {
		return errors.New("no request got an answer")
	}
	return nil
}

// outsideWorkload has no keys: an outside endpoint is one URL.
func outsideWorkload(w loadtest.Workload) loadtest.Workload {
	w.Keys = 0
	return w
}
