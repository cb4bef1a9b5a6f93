// Command peers compares the coherent strategy with other Go caches, and judges
// its speed targets. It prints Markdown; progress goes to standard error.
//
//	make bench-peers
//	make bench-peers ARGS="-rounds 15 -length 1s http"
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
)

// pace is how many rounds a section runs, and how long each arm's round lasts.
type pace struct {
	rounds int
	length time.Duration
}

type section struct {
	name     string
	run      func(context.Context, *storage.Backends, pace) ([]target, error)
	standard pace
}

var sections = []section{
	{"package", comparePackages, pace{5, 150 * time.Millisecond}},
	{"page", comparePages, pace{5, 150 * time.Millisecond}},
	{"cold", compareColdKeys, pace{5, 600 * time.Millisecond}},
	{"redis", compareRedisCosts, pace{3, 1500 * time.Millisecond}},
	{"http", compareOverHTTP, pace{7, 500 * time.Millisecond}},
	{"fleet", compareFleets, pace{5, 30 * time.Second}},
	{"zipf", compareUnderZipf, pace{5, 7 * time.Second}},
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("peers: ")
	var given pace
	flag.IntVar(&given.rounds, "rounds", 0, "rounds of each arm (default: the section's)")
	flag.DurationVar(&given.length, "length", 0, "length of one arm's round (default: the section's)")
	flag.Usage = usage
	flag.Parse()
	if err := compareAll(flag.Args(), given); err != nil {
		log.Fatal(err)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "usage: peers [FLAG...] [SECTION...]\n\nSections (default: all):")
	for _, s := range sections {
		fmt.Fprintf(os.Stderr, "  %-8s %d rounds of %v\n", s.name, s.standard.rounds, s.standard.length)
	}
	fmt.Fprintln(os.Stderr, "\nFlags:")
	flag.PrintDefaults()
}

func compareAll(names []string, given pace) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if given.rounds < 0 || given.length < 0 {
		return errors.New("-rounds and -length must be positive")
	}
	addresses := storage.Addresses{Redis: os.Getenv("STAMPEDE_REDIS"), Postgres: os.Getenv("STAMPEDE_POSTGRES")}
	if addresses.Redis == "" || addresses.Postgres == "" {
		return errors.New("embedded backends say nothing about speed: use make bench-peers, or set STAMPEDE_REDIS and STAMPEDE_POSTGRES")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	backends, err := storage.Open(ctx, addresses)
	if err != nil {
		return err
	}
	defer backends.Close()

	fmt.Printf("# coherent and its peers\n\n%s on %s/%s, %d CPUs; %s.\n\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), run.Environment(backends.Environment))
	printVersions()
	for _, s := range chosen {
		p := pace{cmp.Or(given.rounds, s.standard.rounds), cmp.Or(given.length, s.standard.length)}
		fmt.Printf("## %s\n\nMedians of %s of %v. A ratio is the median of the rounds' ratios.\n\n", s.name, count(p.rounds, "round"), p.length)
		began := time.Now()
		targets, err := s.run(ctx, backends, p)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		printTargets(targets)
		log.Printf("%s took %v", s.name, time.Since(began).Round(time.Second))
	}
	return nil
}

func choose(names []string) (chosen []section, err error) {
	if len(names) == 0 {
		return sections, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(sections, func(s section) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no section is called %q: see -help, and put flags first", name)
		}
		chosen = append(chosen, sections[i])
	}
	return chosen, nil
}

var libraries = []string{
	"github.com/viccon/sturdyc", "github.com/maypok86/otter/v2",
	"github.com/redis/rueidis", "github.com/redis/rueidis/rueidisaside", "github.com/go-redis/cache/v9", "github.com/redis/go-redis/v9",
	"github.com/bytedance/sonic", "github.com/goccy/go-json", "github.com/vmihailenco/msgpack/v5",
}

func printVersions() {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return
	}
	t := table{{"Library", "Version"}}
	for _, module := range build.Deps {
		if slices.Contains(libraries, module.Path) {
			t.add(module.Path, module.Version)
		}
	}
	t.print()
}
