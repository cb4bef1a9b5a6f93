// Package cli is the command line: it parses flags and wires the other packages together.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/stampede/stampede/storage/cache"
)

type commands struct {
	Serve     serveCmd     `cmd:"" help:"Run the service, with the live page at /."`
	Attack    attackCmd    `cmd:"" help:"Load strategies alike, or your own endpoint, and plot the result."`
	Reproduce reproduceCmd `cmd:"" help:"Run the articles' experiments and judge each claim."`
	Report    reportCmd    `cmd:"" help:"Draw saved runs again, or a result file of Vegeta's."`
	Size      sizeCmd      `cmd:"" help:"Read a log of real traffic, and say which TTL and how much memory it needs."`
	Probe     probeCmd     `cmd:"" hidden:"" help:"Succeed if a URL answers 200: a health check for an image with no curl."`
}

// errInterrupted ends a command that Ctrl-C cut short.
var errInterrupted = errors.New("interrupted")

// Main runs one command and returns the exit status.
func Main(args []string) int {
	ctx, restore := untilStopped()
	defer restore()

	err := execute(ctx, args)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "stampede:", oneLine(err))
	if errors.Is(err, errInterrupted) {
		return 130
	}
	return 1
}

func newParser(ctx context.Context, into *commands) (*kong.Kong, error) {
	var names []string
	for _, profile := range cache.Profiles() {
		names = append(names, string(profile.Strategy))
	}
	tidyEnvironment()
	return kong.New(into, append([]kong.Option{
		kong.Name("stampede"),
		kong.Description("A web service and load lab for choosing a cache strategy."),
		kong.Vars{"strategies": strings.Join(names, ", ")},
		kong.WithHyphenPrefixedParameters(true), // so that "--rate -5" is told what is wrong with -5
		kong.BindTo(ctx, (*context.Context)(nil)),
	}, mappers...)...)
}

func execute(ctx context.Context, args []string) error {
	parser, err := newParser(ctx, &commands{})
	if err != nil {
		return err
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		return err
	}
	err = command.Run()
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return errInterrupted
	}
	return err
}

var credentials = regexp.MustCompile(`://\S*@|(?i:password)=\S+`)

// oneLine puts an error on one line. It also hides passwords, because the flag parser
// quotes the arguments that it did not expect.
func oneLine(err error) string {
	line := strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), "\n", "; ")), " ")
	return credentials.ReplaceAllStringFunc(line, func(found string) string {
		if strings.HasPrefix(found, "://") {
			if strings.Contains(found, ":password@") { // the example in our own messages
				return found
			}
			return "://REDACTED@"
		}
		return "password=REDACTED"
	})
}
