package live

import (
	"net/url"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

func TestAPresetSetsEveryControl(t *testing.T) {
	moved, err := articleSetup().with(url.Values{"left": {"swr"}, "keys": {"50"}, "zipf": {"1.2"}, "db_capacity": {"3"}, "ttl": {"9"}})
	testbed.Must(t, err)
	testbed.Equal(t, "the command", moved.command(run.DefaultWorkload().Duration), "stampede attack swr probabilistic --keys 50 --zipf 1.2 --db-capacity 3 --ttl 9s")
	for i, want := range []string{
		"stampede attack simple probabilistic",
		"stampede attack simple coherent --rate 200 --db-capacity 16",
		"stampede attack leased coherent --rate 50 --ttl 20s",
	} {
		encoded, err := presets[i].Form()
		testbed.Must(t, err)
		form, err := url.ParseQuery(encoded)
		testbed.Must(t, err)
		s, err := moved.with(form)
		testbed.Must(t, err)
		testbed.Equal(t, presets[i].Name, s.command(run.DefaultWorkload().Duration), want)
	}
	_, err = moved.with(url.Values{"keys": {"1.5"}})
	testbed.Contains(t, err.Error(), "whole number")
}

func TestBrowserTellsTheStoryOfTheOldPrice(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	b := browse(t, s.url, 1280, 1000)
	b.click("#old-price")
	b.awaitText("#story", "changed in SQL")
	first := b.run(s)
	b.awaitText("#left svg", "changed in SQL")
	b.await("the chart shows outdated reads", `$("#left svg").textContent.includes("outdated read") ||
		// On a busy machine the first change may come before the item is cached.
		parseInt($("#clock").textContent) % 5 === 0 && $("#outside-write").click()`)
	b.await("the outdated reads stand out", `$("#left [data-figure=outdated]").parentElement.matches(".alarm")`)

	b.enter("keys", "20")
	b.awaitText("#command", "--keys 20")
	testbed.Eventually(t, "other keys start a new run", first.ended)
	b.await("the story no longer holds", `$("#story").hidden`)
}
