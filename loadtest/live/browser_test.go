package live

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

// enter types a value over that of a control.
func (b *tab) enter(name, value string) {
	b.Helper()
	b.do(chromedp.Focus(chromedp.CSS("#" + name)))
	b.eval(fmt.Sprintf(`$("#%s").select()`, name))
	b.press(value + kb.Enter)
}

// lighten keeps the article's picture, in less time and with less load.
func (b *tab) lighten() {
	b.Helper()
	b.enter("rate", "20")
	b.enter("ttl", "1.5")
	b.enter("load_time", "400")
	b.awaitText("#command", "--rate 20 --ttl 1.5s --load-time 400ms")
}

// pointAtNewest puts the mouse at the right end of the left lane's chart.
func (b *tab) pointAtNewest() {
	b.Helper()
	box := decode[struct{ Right, Top float64 }](b, b.eval(`JSON.stringify($("#left .chart").getBoundingClientRect())`))
	b.do(chromedp.MouseEvent("mouseMoved", box.Right-2, box.Top+60))
}

func TestBrowserRunsSteersBreaksAndSaves(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	b := browse(t, s.url, 1280, 1000)
	testbed.Equal(t, "load before Start", s.load.Load(), 0)
	testbed.Contains(t, b.text("#left .how"), "Nothing coordinates the readers")
	b.lighten()
	b.click("#start")
	r := b.run(s)

	b.await("simple has bursts", `/^simple: \d+ bursts of misses/.test($("#left svg").ariaLabel)`)
	b.await("probabilistic refreshes", `/^probabilistic: .* refreshed early/.test($("#right svg").ariaLabel)`)
	b.awaitText("#right svg", "early")
	b.awaitText("#left svg", "unfinished")
	b.await("every total has a number", `[...document.querySelectorAll("[data-figure]")].every((e) => /^\d/.test(e.textContent))`)

	b.click("#beta + input") // the middle of the slider
	b.awaitText("#right svg", "Beta 5")
	b.awaitText("#command", "--beta 5")

	b.click("[data-fault=redis]")
	b.awaitText("#left svg", "Redis cut")
	s.awaitMore(r, 5, run.Bypass)
	b.awaitText("#left svg", "bypass")
	b.awaitText("#right svg", "bypass")
	b.click("[data-fault=redis]")
	b.await("the button is released", `$("[data-fault=redis]").ariaPressed === "false"`)
	s.awaitMore(r, 10, run.Hit)
	b.pointAtNewest()
	b.await("new buckets have hits again", `!$("#left .numbers").hidden && /\d hit/.test($("#left .numbers").textContent)`)

	b.do(chromedp.Reload())
	testbed.Equal(t, "the run after a reload", b.run(s), r)
	testbed.Equal(t, "its rate", b.eval(`$("#rate").value`), "20")

	b.click("#save")
	b.awaitText("#saved", "Saved as")
	b.awaitText("#status", "stopped")
	b.awaitText("#reports", b.text("#saved a"))
	testbed.Equal(t, "origin loads", b.text("#left [data-figure=loads]"), count(*r.arms[0].Totals.OriginLoads))
	b.do(chromedp.Navigate(b.eval(`$("#saved a").href`)))
	testbed.Contains(t, b.text("svg"), "Redis cut")
}

// tabTo presses Tab until the focus is on the element.
func (b *tab) tabTo(selector string) {
	b.Helper()
	for range 40 {
		if b.eval(fmt.Sprintf(`document.activeElement.matches(%q)`, selector)) == "true" {
			return
		}
		b.press(kb.Tab)
	}
	b.Fatalf("Tab never reaches %s", selector)
}

func (b *tab) checkWidth(when string) {
	b.Helper()
	testbed.Equal(b, "the page's width "+when, b.eval(`document.documentElement.scrollWidth`), "320")
	testbed.Equal(b, "what overflows "+when, b.eval(`[...document.querySelectorAll("button, dt, dd, label, pre")]
		.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.textContent)`), "")
}

func TestBrowserByKeyboardAtPhoneWidth(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	markup := `<img src=x onerror="console.error(1)">` + strings.Repeat("long", 20)
	testbed.Must(t, os.Mkdir(filepath.Join(s.page.config.Results, markup), 0o700))
	testbed.Must(t, os.WriteFile(filepath.Join(s.page.config.Results, markup, reportFile), nil, 0o600))
	b := browse(t, s.url, 320, 640, chromedp.EmulateMobile)
	b.awaitText("#reports", markup) // a folder's name stays text
	b.checkWidth("before a run")

	b.tabTo("#rate + input")
	b.press(kb.Home + kb.ArrowRight)
	b.awaitText("#command", "--rate 20")
	b.tabTo("#start")
	b.press(kb.Enter)
	first := b.run(s)
	b.awaitText("#status", "running")
	b.tabTo("#expire")
	b.press(" ")
	b.awaitText("#left svg", "key expired")
	b.tabTo("#outside-write")
	b.press(" ")
	b.awaitText("#left svg", "changed in SQL")
	b.tabTo("[data-fault=database]")
	b.press(kb.Enter)
	b.awaitText("#left svg", "database +1s")

	b.await("there are buckets", `parseInt($("#clock").textContent) > 0`)
	b.tabTo("#left .chart")
	b.await("the newest bucket's numbers show", `!$("#left .numbers").hidden`)
	earlier := decode[float64](t, b.eval(`$("#left .chart").ariaValueNow`)) - 100
	b.press(kb.ArrowLeft)
	b.awaitText("#left .numbers", fmt.Sprintf("At %.1f s", earlier/1000))
	b.checkWidth("during a run")

	b.tabTo("#right select")
	b.press(kb.ArrowDown)
	b.await("the lane is switched", `$("#right svg")?.ariaLabel.startsWith("locked")`)
	testbed.Contains(t, b.text("#right .how"), "takes a lock")
	testbed.Equal(t, "the first run has ended", first.ended(), true)
	b.tabTo("#save")
	b.press(kb.Enter)
	b.awaitText("#saved", "Saved as")
	b.checkWidth("after saving")

	saved := b.run(s)
	b.tabTo("#start")
	b.press(kb.Enter)
	b.await("another run starts", fmt.Sprintf(`!location.search.includes(%q)`, saved.id))
	last := b.run(s)
	b.do(chromedp.Navigate("about:blank"))
	testbed.Eventually(t, "leaving the page stops the load", last.ended)
}
