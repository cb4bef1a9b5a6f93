package cli

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress shows the time passed and left: as a bar on a terminal, and
// elsewhere as a line now and then.
type progress struct {
	cancel  context.CancelFunc
	drawing sync.WaitGroup
}

const logProgressEvery = 10 * time.Second

func showProgress(label string, expected time.Duration) *progress {
	ctx, cancel := context.WithCancel(context.Background())
	p, began := &progress{cancel: cancel}, time.Now()
	terminal := term.IsTerminal(int(os.Stderr.Fd()))
	bar := progressbar.NewOptions64(expected.Milliseconds()+1,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(terminal),
		progressbar.OptionSetDescription(label), progressbar.OptionSetWidth(30), progressbar.OptionClearOnFinish())
	p.drawing.Go(func() {
		defer bar.Finish() //nolint:errcheck // decoration
		for logged := began; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(200 * time.Millisecond):
			}
			passed := min(time.Since(began), expected)
			_ = bar.Set64(passed.Milliseconds())
			if !terminal && time.Since(logged) >= logProgressEvery {
				logged = time.Now()
				fmt.Printf("%s: %d%%, %v left\n", label, 100*passed/expected, (expected - passed).Round(time.Second))
			}
		}
	})
	return p
}

func (p *progress) stop() {
	p.cancel()
	p.drawing.Wait()
}
