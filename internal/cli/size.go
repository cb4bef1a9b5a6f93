package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/report"
	"github.com/stampede/stampede/loadtest/traffic"
	"github.com/stampede/stampede/loadtest/traffic/sizing"
	"github.com/stampede/stampede/loadtest/traffic/trace"
)

type sizeCmd struct {
	Files []string `arg:"" name:"file" help:"Access logs, CSV or TSV with a header, one key a line, redis-cli MONITOR or Vegeta's results; plain or gzip; - for standard input."`

	Match      string          `placeholder:"REGEX" help:"Keep only the keys that match. The first group, if any, is the key."`
	TTL        []time.Duration `name:"ttl" placeholder:"A,B" help:"The TTLs to compute and choose from, such as 30s,5m. Default: a sweep."`
	Entries    []int           `placeholder:"A,B" help:"The cache sizes to compute, in entries. Default: a sweep."`
	LoadTime   time.Duration   `default:"500ms" help:"How long your database takes over one load."`
	DBCapacity int             `name:"db-capacity" placeholder:"N" help:"How many loads it serves at once at full speed. Default: unlimited."`
	ValueSize  string          `placeholder:"BYTES" help:"A value's encoded size, such as 2KiB. Default: from the log, or else 1KiB."`
	Rate       *float64        `type:"rate" help:"Space the requests at this rate, for a log without times."`
	Out        string          `placeholder:"DIR" help:"A new or empty folder for the results. Default: results/<timestamp>."`
}

func (c *sizeCmd) Run(ctx context.Context) (err error) {
	options, err := c.options()
	if err != nil {
		return err
	}
	out, err := newOutput(c.Out)
	if err != nil {
		return err
	}
	defer out.close()

	log, err := readLog(ctx, c.Files, c.Match)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	if c.Rate != nil {
		if err := log.Pace(*c.Rate); err != nil {
			return fmt.Errorf("--rate: %w", err)
		}
	}
	progress := showCount("sizing", options.Progress)
	result, err := sizing.Size(ctx, log, options)
	progress.stop()
	if err != nil {
		return err
	}
	result.Command = c.command()
	if advice := result.Advice; advice != nil {
		advice.Check.Command = attack.Command(slices.Concat([]string{"attack", "memory"}, traceFlags(c.Files, c.Match), advice.Check.Flags())...)
	}
	dir, err := keep(out.dir, func(dir string) error { return errors.Join(result.Save(dir), report.WriteSize(dir, result)) })
	report.PrintSize(os.Stdout, result)
	printPath("Chart: ", dir, report.SizeChartFile)
	printReportPath(dir)
	return err
}

func (c *sizeCmd) options() (sizing.Options, error) {
	options := sizing.Options{TTLs: c.TTL, Entries: c.Entries, LoadTime: c.LoadTime, Capacity: c.DBCapacity, Progress: &trace.Progress{}}
	if c.ValueSize != "" {
		size, err := humanize.ParseBytes(strings.TrimSpace(c.ValueSize))
		if err != nil || size == 0 {
			return options, fmt.Errorf("--value-size: %q is not a size: write 800, 2KiB or 1.5MB", c.ValueSize)
		}
		options.ValueBytes = int64(min(size, sizing.MaxValueBytes+1))
	}
	if c.Rate != nil && !(*c.Rate > 0 && *c.Rate <= traffic.MaxRate) {
		return options, fmt.Errorf("--rate must be above 0 and at most %d a second, not %v", traffic.MaxRate, *c.Rate)
	}
	return options, options.Check()
}

// command repeats this sizing.
func (c *sizeCmd) command() string {
	words := append([]string{"size"}, c.Files...)
	add := func(given bool, flag, value string) {
		if given {
			words = append(words, flag, value)
		}
	}
	add(c.Match != "", "--match", c.Match)
	for _, ttl := range c.TTL {
		add(true, "--ttl", sizing.Duration(ttl))
	}
	for _, entries := range c.Entries {
		add(true, "--entries", strconv.Itoa(entries))
	}
	add(true, "--load-time", sizing.Duration(c.LoadTime))
	add(c.DBCapacity > 0, "--db-capacity", strconv.Itoa(c.DBCapacity))
	add(c.ValueSize != "", "--value-size", c.ValueSize)
	if c.Rate != nil {
		add(true, "--rate", strconv.FormatFloat(*c.Rate, 'f', -1, 64))
	}
	return attack.Command(words...)
}
