package handlers

import (
	"errors"
	"net/http"
	"sync"

	"github.com/julienschmidt/httprouter"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/sandbox"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// items serves one strategy. It is the same code for all of them.
type items struct {
	service Service
	shared  *storage.ItemCache
	reads   readCounters
}

// answers holds the status and the X-Cache value of each outcome, built once so that a
// request allocates neither.
var answers = [...]struct {
	status int
	xCache []string
}{
	cache.Hit:    {http.StatusOK, []string{cache.Hit.String()}},
	cache.Waited: {http.StatusOK, []string{cache.Waited.String()}},
	cache.Stale:  {http.StatusOK, []string{cache.Stale.String()}},
	cache.Miss:   {http.StatusCreated, []string{cache.Miss.String()}},
	cache.Bypass: {http.StatusCreated, []string{cache.Bypass.String()}},
	cache.Early:  {http.StatusAccepted, []string{cache.Early.String()}},
}

func (h *items) get(w http.ResponseWriter, r *http.Request, params httprouter.Params) {
	c, _, key := h.resolve(w, r, params)
	if c == nil {
		return
	}
	item, outcome, err := c.Get(r.Context(), key)
	if err != nil && !errors.Is(err, cache.ErrNotFound) {
		h.reads.failed.Inc()
		writeFailure(w, err)
		return
	}
	h.reads.byOutcome[outcome].Inc()
	if err == nil {
		w.Header()["X-Cache"] = answers[outcome].xCache
		writeSummary(w, answers[outcome].status, item)
		return
	}
	// On a 404, X-Cache is only hit or miss: it says whether this request reached the
	// database.
	if answers[outcome].status == http.StatusCreated {
		outcome = cache.Miss
	} else {
		outcome = cache.Hit
	}
	w.Header()["X-Cache"] = answers[outcome].xCache
	writeError(w, http.StatusNotFound, errors.New("no item has the id "+key))
}

func (h *items) put(w http.ResponseWriter, r *http.Request, params httprouter.Params) {
	c, id, key := h.resolve(w, r, params)
	if c == nil {
		return
	}
	change, err := readChange(http.MaxBytesReader(w, r.Body, MaxBodyBytes))
	if err != nil {
		writeBadBody(w, err)
		return
	}
	change.ID = id
	saved, err := c.Put(r.Context(), key, change)
	switch {
	case err != nil:
		writeFailure(w, err)
	case c.Strategy() == cache.WriteBehind:
		writeSummary(w, http.StatusAccepted, saved)
	default:
		writeSummary(w, http.StatusOK, saved)
	}
}

func (h *items) delete(w http.ResponseWriter, r *http.Request, params httprouter.Params) {
	c, _, key := h.resolve(w, r, params)
	if c == nil {
		return
	}
	if err := c.Delete(r.Context(), key); err != nil {
		writeFailure(w, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// resolve finds the request's item and cache: a load test's own, or the shared
// one. If the cache is nil, it has answered with an error.
func (h *items) resolve(w http.ResponseWriter, r *http.Request, params httprouter.Params) (c *storage.ItemCache, id int64, key string) {
	id, key, err := parseID(params.ByName("id"))
	if err != nil {
		writeError(w, http.StatusBadRequest, err)
		return nil, 0, ""
	}
	spec := r.Header[sandbox.Header]
	browserWrite := r.Method != http.MethodGet && r.Header["Origin"] != nil
	if (spec != nil || browserWrite) && !h.service.admit(w, r) {
		return nil, 0, ""
	}
	if spec == nil {
		return h.shared, id, key
	}
	w.Header().Set(run.InstanceHeader, h.service.Sandboxes.Instance)
	if c, err = h.service.Sandboxes.Cache(spec[0]); err != nil {
		writeFailure(w, err)
	}
	return c, id, key
}

var summaries = sync.Pool{New: func() any { return new([]byte) }}

func writeSummary(w http.ResponseWriter, status int, item *catalog.Item) {
	buffer := summaries.Get().(*[]byte)
	defer summaries.Put(buffer)
	*buffer = item.AppendSummary((*buffer)[:0])
	w.Header()["Content-Type"] = jsonType
	w.WriteHeader(status)
	_, _ = w.Write(*buffer) // This fails only if the client has left.
}
