package cli

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/stampede/stampede/loadtest/traffic/trace"
)

// progress shows the time passed and left: as a bar on a terminal, and
// elsewhere as a line now and then.
type progress struct {
	cancel  context.CancelFunc
	drawing sync.WaitGroup
}

const logProgressEvery = 10 * time.Second

// showProgress is for work whose length is known.
func showProgress(label string, expected time.Duration) *progress {
	began := time.Now()
	return showShare(label, func() (done, total int64) { return int64(time.Since(began)), int64(expected) })
}

// showCount is for work that counts its own steps.
func showCount(label string, steps *trace.Progress) *progress {
	return showShare(label, func() (done, total int64) { return steps.Done.Load(), steps.Total.Load() })
}

// showShare shows nothing while the total is unknown, which is 0.
func showShare(label string, measure func() (done, total int64)) *progress {
	const steps = 1000
	ctx, cancel := context.WithCancel(context.Background())
	p, began := &progress{cancel: cancel}, time.Now()
	terminal := term.IsTerminal(int(os.Stderr.Fd()))
	bar := progressbar.NewOptions(steps+1,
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
			done, total := measure()
			if done == 0 || total == 0 {
				continue
			}
			share := min(float64(done)/float64(total), 1)
			_ = bar.Set(int(share * steps))
			if !terminal && time.Since(logged) >= logProgressEvery {
				logged = time.Now()
				left := time.Duration(float64(time.Since(began)) * (1 - share) / share)
				fmt.Printf("%s: %.0f%%, %v left\n", label, 100*share, left.Round(time.Second))
			}
		}
	})
	return p
}

func (p *progress) stop() {
	p.cancel()
	p.drawing.Wait()
}
