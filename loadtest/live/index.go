package live

import (
	"embed"
	"html/template"
	"io"
	"net/http"

	"github.com/stampede/stampede/loadtest/report"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

var (
	//go:embed assets
	assets embed.FS
	//go:embed index.html
	indexHTML     string
	indexTemplate = template.Must(template.New("").Parse(indexHTML))
)

type indexView struct {
	RunID       string // of the run to watch, if the address names one
	Setup       setup
	LaneFields  [2]string
	Knobs       []knob
	Presets     []preset
	Profiles    []cache.Profile
	Environment run.Environment

	MaxRate    string
	MaxMinutes float64
	MaxRuns    int
}

func (p *Page) index(w http.ResponseWriter, r *http.Request) error {
	view := indexView{
		Setup: firstSetup(p.config.Settings), LaneFields: laneFields, Knobs: knobs, Presets: presets, Profiles: cache.Profiles(), Environment: p.config.Environment,
		MaxRate: rateKnob.withUnit(rateKnob.Max), MaxMinutes: maxDuration.Minutes(), MaxRuns: maxRuns,
	}
	if current := p.find(r.URL.Query().Get("run")); current != nil {
		view.RunID = current.id
		view.Setup, _ = current.state()
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = indexTemplate.Execute(w, view) // This fails only if the client has left.
	return nil
}

func serveAsset(w http.ResponseWriter, r *http.Request) error {
	if name := r.PathValue("name"); name != "report.css" {
		http.ServeFileFS(w, r, assets, "assets/"+name)
		return nil
	}
	w.Header().Set("Content-Type", "text/css; charset=utf-8")
	_, _ = io.WriteString(w, report.Stylesheet)
	return nil
}

// serveCommand answers with the attack that equals the form in the query.
func (p *Page) serveCommand(w http.ResponseWriter, r *http.Request) error {
	s, err := firstSetup(p.config.Settings).withRequest(r)
	if err != nil {
		return err
	}
	return answer(w, http.StatusOK, map[string]string{"command": s.command(run.DefaultWorkload().Duration)})
}
