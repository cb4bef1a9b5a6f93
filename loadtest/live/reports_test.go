package live

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/resultfile"
	"github.com/stampede/stampede/loadtest/run"
)

func TestSaveWritesOneReportThatOpensAgain(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	testbed.Equal(t, "reports at first", s.get(http.StatusOK, "/live/reports").Body, "[]")
	r := s.start(gentle + "&right=simple")
	s.awaitMore(r, 3, run.Hit)
	s.post(http.StatusNoContent, r.path("controls"), "rate=30")

	saved := s.post(http.StatusOK, r.path("save"), "").Body
	testbed.Equal(t, "a second save", s.post(http.StatusOK, r.path("save"), "").Body, saved)
	testbed.Equal(t, "reports", s.get(http.StatusOK, "/live/reports").Body, "["+saved+"]")
	link := decode[reportLink](t, saved)
	testbed.Contains(t, s.get(http.StatusOK, link.URL).Body, "The controls were moved during the run")

	dir := filepath.Join(s.page.config.Results, link.Name)
	runs, err := resultfile.Open(dir)
	testbed.Must(t, err)
	testbed.Contains(t, runs[0].Command, "stampede attack simple --rate 20")
	testbed.Equal(t, "requests", runs[0].Arms[1].Totals.Requests, r.arms[1].Totals.Requests)
	tables, err := filepath.Glob(filepath.Join(dir, "simple*.csv"))
	testbed.Must(t, err)
	testbed.Equal(t, "tables of two lanes with one strategy", len(tables), 2)
}

func TestFailedSaveSaysSoAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	s := serve(t, embedded)
	results := s.page.config.Results
	testbed.Must(t, os.Remove(results))
	testbed.Must(t, os.WriteFile(results, nil, 0o600)) // stops root too, which permissions would not
	r := s.start(gentle)
	testbed.Contains(t, s.post(http.StatusInternalServerError, r.path("save"), "").Error, "the report was not saved")
	testbed.Must(t, os.Remove(results))
	s.post(http.StatusOK, r.path("save"), "")
}

func TestOnlyReportsInTheResultsFolderAreServed(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	results := filepath.Join(outside, "results")
	s := serve(t, embedded, func(p *Page, _ *http.Server) { p.config.Results = results })
	const private = "not part of a report"
	for name, content := range map[string]string{
		"report.html": private, "private.json": private,
		"results/private.json": private, "results/other/private.json": private, "results/good/private.txt": private,
		"results/good/report.html": "a report", "results/good/part/run.json": "a part",
	} {
		path := filepath.Join(outside, name)
		testbed.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testbed.Must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	testbed.Must(t, os.Symlink(outside, filepath.Join(results, "linked")))
	testbed.Must(t, os.Symlink("../../private.json", filepath.Join(results, "good", "linked.json")))

	testbed.Equal(t, "a report", s.get(http.StatusOK, "/live/reports/good/report.html").Body, "a report")
	testbed.Equal(t, "a part", s.get(http.StatusOK, "/live/reports/good/part/run.json").Body, "a part")
	testbed.Equal(t, "listed", s.get(http.StatusOK, "/live/reports").Body, `[{"name":"good","url":"/live/reports/good/report.html"}]`)
	for _, path := range []string{
		"../private.json", "%2e%2e/private.json", "%2e/private.json", "good%2f..%2f../private.json",
		"good/../../private.json", "good/..%2f..%2fprivate.json", "good/%2e%2e/private.json",
		"good/" + strings.ReplaceAll(filepath.Join(outside, "private.json"), "/", "%2f"),
		"linked/report.html", "good/linked.json", "other/private.json", "good/private.txt", "good/part",
	} {
		if body := s.get(http.StatusNotFound, "/live/reports/"+path).Body; strings.Contains(body, private) {
			t.Errorf("%s was served", path)
		}
	}
}
