package handlers

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/julienschmidt/httprouter"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/sandbox"
	"github.com/stampede/stampede/storage/cache"
)

func (s Service) info(w http.ResponseWriter, _ *http.Request) {
	info := sandbox.Info{Environment: run.Environment(s.Backends.Environment), Settings: s.Settings, Unsuitable: map[cache.Strategy]string{}}
	for strategy, reason := range s.Caches.Unsuitable {
		info.Unsuitable[strategy] = reason.Error()
	}
	writeJSON(w, http.StatusOK, info)
}

func (s Service) control(w http.ResponseWriter, r *http.Request) {
	var control sandbox.Control
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, MaxBodyBytes)).Decode(&control); err != nil {
		writeBadBody(w, err)
		return
	}
	report, err := s.Sandboxes.Control(r.Context(), r.Header.Get(sandbox.Header), control)
	// The first call includes the warm-up, which may outlast the server's write timeout.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(s.Settings.Timeout()))
	if err != nil {
		writeFailure(w, err)
		return
	}
	writeJSON(w, http.StatusOK, report)
}

// writeOutside is a run's PUT that stands for another program's UPDATE.
func (s Service) writeOutside(w http.ResponseWriter, r *http.Request) {
	_, key, err := parseID(httprouter.ParamsFromContext(r.Context()).ByName("id"))
	if err != nil {
		writeError(w, http.StatusBadRequest, err)
		return
	}
	change, err := readChange(http.MaxBytesReader(w, r.Body, MaxBodyBytes))
	if err != nil {
		writeBadBody(w, err)
		return
	}
	saved, err := s.Sandboxes.WriteOutside(r.Context(), r.Header.Get(sandbox.Header), key, change)
	if err != nil {
		writeFailure(w, err)
		return
	}
	w.Header().Set(run.OutsideHeader, "1")
	writeSummary(w, http.StatusOK, saved)
}
