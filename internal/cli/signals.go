package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// untilStopped returns a context that ends at Ctrl-C, SIGTERM or a hang-up. After that,
// either of the first two ends the process at once.
func untilStopped() (context.Context, context.CancelFunc) {
	// A closed pipe must not end a run, and a terminal that closes may hang up twice.
	// Signals that go to this channel have no effect.
	swallowed := make(chan os.Signal, 1)
	signal.Notify(swallowed, syscall.SIGPIPE)
	stops := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(swallowed, syscall.SIGHUP)
		stops = append(stops, syscall.SIGHUP)
	}
	ctx, restore := signal.NotifyContext(context.Background(), stops...)
	context.AfterFunc(ctx, restore)
	return ctx, restore
}
