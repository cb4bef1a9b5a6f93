package cli

import (
	"context"
	"fmt"
	"os"
	"regexp"

	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/traffic/trace"
)

// readLog reads logs of real traffic, for size and for attack --trace.
func readLog(ctx context.Context, paths []string, match string) (log *trace.Log, err error) {
	options := trace.Options{Stdin: os.Stdin, Progress: &trace.Progress{}}
	if match != "" {
		if options.Match, err = regexp.Compile(match); err != nil {
			return nil, fmt.Errorf("--match: %w", err)
		}
	}
	progress := showCount("reading", options.Progress)
	log, err = trace.Read(ctx, paths, options)
	progress.stop()
	if err == nil && log.Skipped > 0 {
		fmt.Printf("Skipped %s. The first is %s\n\n", chart.Count(log.Skipped, "line"), log.FirstSkipped)
	}
	return log, err
}

// traceFlags are attack's flags that name a log.
func traceFlags(paths []string, match string) (words []string) {
	for _, path := range paths {
		words = append(words, "--trace", path)
	}
	if match != "" {
		words = append(words, "--match", match)
	}
	return words
}
