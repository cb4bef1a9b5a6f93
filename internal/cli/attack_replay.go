package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/traffic"
	"github.com/stampede/stampede/loadtest/traffic/sizing"
	"github.com/stampede/stampede/loadtest/traffic/trace"
)

// replayFlags replace the drawn requests with those of a log.
type replayFlags struct {
	Trace []string `placeholder:"FILE" sep:"none" help:"Replay this log, as the size command reads it, to its end or for --duration. Repeatable."`
	Speed float64  `default:"1" help:"Replay this many times as fast. --ttl and --load-time stay as they are. A log without times takes --rate instead."`
	Match string   `placeholder:"REGEX" help:"Replay only the keys that match. The first group, if any, is the key."`

	log    *trace.Log
	replay *traffic.Replay
	words  []string // the workload's flags, as they were typed
}

// drawingFlags describe requests, which a log does by itself.
var drawingFlags = []string{"clients", "keys", "zipf", "writes", "outside-writes", "absent", "absent-keys", "seed"}

func (f *replayFlags) check(typed []string) error {
	for _, flag := range typed {
		switch {
		case len(f.Trace) == 0 && (flag == "speed" || flag == "match"):
			return fmt.Errorf("--%s needs --trace", flag)
		case len(f.Trace) > 0 && slices.Contains(drawingFlags, flag):
			return fmt.Errorf("--%s cannot be used with --trace, since the log says what to send", flag)
		case flag == "speed" && slices.Contains(typed, "rate"):
			return errors.New("--speed and --rate cannot be used together")
		}
	}
	if !(f.Speed > 0) || math.IsInf(f.Speed, 0) {
		return fmt.Errorf("--speed must be above 0, not %v", f.Speed)
	}
	return nil
}

// open reads the log, if there is one, and makes workload describe its replay.
func (f *replayFlags) open(ctx context.Context, typed []string, workload *run.Workload) (err error) {
	if err := f.check(typed); err != nil || len(f.Trace) == 0 {
		return err
	}
	if f.log, err = readLog(ctx, f.Trace, f.Match); err != nil {
		return err
	}
	f.words = append(traceFlags(f.Trace, f.Match), workload.Flags()...)
	if f.Speed != 1 {
		f.words = append(f.words, "--speed", strconv.FormatFloat(f.Speed, 'f', -1, 64))
	}
	// With a log, these two mean something even at their default values.
	keep := func(flag, value string) {
		if slices.Contains(typed, flag) && !slices.Contains(f.words, "--"+flag) {
			f.words = append(f.words, "--"+flag, value)
		}
	}
	keep("rate", fmt.Sprint(workload.Rate))
	keep("duration", workload.Duration.String())
	switch {
	case slices.Contains(typed, "speed") && !f.log.Timed:
		return errors.New("--speed needs a log with times: give --rate instead")
	case slices.Contains(typed, "rate") || !f.log.Timed:
		if err := f.log.Pace(workload.Rate); err != nil {
			return fmt.Errorf("--rate: %w", err)
		}
	}
	if !slices.Contains(typed, "duration") {
		workload.Duration = 0 // to the log's end
	}
	if f.replay, err = traffic.NewReplay(ctx, f.log, f.Speed, *workload); err != nil {
		return err
	}
	*workload = f.replay.Workload
	return nil
}

// source is nil without a log, and the arm then draws its requests.
func (f *replayFlags) source() traffic.Source {
	if f.replay == nil {
		return nil
	}
	return f.replay.Source()
}

// workloadWords are the flags that repeat the workload, drawn or replayed.
func (f *replayFlags) workloadWords(workload run.Workload) []string {
	if f.replay == nil {
		return workload.Flags()
	}
	return f.words
}

// explainSpeed says what the TTL amounts to, since it is not scaled with the log.
func (f *replayFlags) explainSpeed(settings run.Settings) {
	if ttl := float64(settings.TTL) * f.Speed; f.Speed != 1 && ttl < math.MaxInt64 {
		fmt.Printf("At %v times its speed, that TTL stands for %s of the log.\n", f.Speed, sizing.Duration(time.Duration(ttl).Round(time.Millisecond)))
	}
}

func (f *replayFlags) close() error {
	if f.log == nil {
		return nil
	}
	return errors.Join(f.log.Err(), f.log.Close())
}
