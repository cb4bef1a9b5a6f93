package live

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/stampede/stampede/internal/testbed"
)

// tab is a page in a headless Chromium of the test's own.
type tab struct {
	*testing.T
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

// browse opens origin. The test fails if the page logs an error or a warning,
// or asks any other origin for anything.
func browse(t *testing.T, origin string, width, height int64, options ...chromedp.EmulateViewportOption) *tab {
	t.Helper()
	// Chromium's sandbox starts neither as root nor in most containers.
	flags := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testbed.Program(t, "chromium")), chromedp.NoSandbox, chromedp.DisableGPU,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, giveUp := context.WithTimeout(context.Background(), 5*time.Minute) // only ends a test that would hang
	t.Cleanup(giveUp)
	ctx, quit := chromedp.NewExecAllocator(ctx, flags...)
	t.Cleanup(quit)
	b := &tab{T: t}
	var closeTab context.CancelFunc
	b.ctx, closeTab = chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		if complaint := complaintAbout(event, origin); complaint != "" {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.complaints = append(b.complaints, complaint)
		}
	}))
	t.Cleanup(func() {
		closeTab()
		for _, complaint := range b.takeComplaints() {
			t.Error(complaint)
		}
	})
	b.do(chromedp.EmulateViewport(width, height, options...), chromedp.Navigate(origin))
	b.await("the script has run", `$("#command").textContent`)
	return b
}

func complaintAbout(event any, origin string) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return fmt.Sprintf("exception: %s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
	case *runtime.EventConsoleAPICalled:
		return fmt.Sprintf("the script called console.%s", e.Type)
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" || e.Entry.Level == "warning" {
			return "console: " + e.Entry.Text + " " + e.Entry.URL
		}
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, origin+"/") && !strings.HasPrefix(e.Request.URL, "data:") {
			return "a request to another origin: " + e.Request.URL
		}
	}
	return ""
}

func (b *tab) takeComplaints() (complaints []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	complaints, b.complaints = b.complaints, nil
	return complaints
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	testbed.Must(b, chromedp.Do(b.ctx, steps...))
}

func (b *tab) click(selector string) {
	b.Helper()
	b.await(selector+" is enabled", fmt.Sprintf(`!$(%q).disabled`, selector))
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *tab) press(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// eval returns a script's value as text. In it, $ is querySelector.
func (b *tab) eval(script string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`(($) => String(`+script+`))((s) => document.querySelector(s))`))
	testbed.Must(b, err)
	return value
}

func (b *tab) text(selector string) string {
	b.Helper()
	return b.eval(fmt.Sprintf(`$(%q).textContent`, selector))
}

func (b *tab) await(what, script string) {
	b.Helper()
	testbed.Eventually(b, what, func() bool {
		time.Sleep(40 * time.Millisecond) // asking takes time from the page
		return b.eval(`Boolean(`+script+`)`) == "true"
	})
}

func (b *tab) awaitText(selector, part string) {
	b.Helper()
	b.await(selector+" says "+part, fmt.Sprintf(`$(%q).textContent.includes(%q)`, selector, part))
}

// run is the one that the tab shows.
func (b *tab) run(s *service) *liveRun {
	b.Helper()
	b.await("a run is drawn", `$("#left svg")`)
	return s.page.find(b.eval(`new URLSearchParams(location.search).get("run")`))
}
