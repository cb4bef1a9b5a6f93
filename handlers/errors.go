package handlers

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/stampede/stampede/loadtest/sandbox"
	"github.com/stampede/stampede/storage/cache"
)

var jsonType = []string{"application/json"}

type errorBody struct {
	Error string `json:"error"`
	// Committed is left out unless it is known to be true: a commit whose
	// answer was lost may have happened.
	Committed bool `json:"committed,omitempty"`
}

// writeFailure answers for an error from a cache or a sandbox.
func writeFailure(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	if errors.Is(err, sandbox.ErrBadSpec) {
		status = http.StatusBadRequest
	}
	writeError(w, status, err)
}

func writeBadBody(w http.ResponseWriter, err error) {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		writeError(w, http.StatusRequestEntityTooLarge, fmt.Errorf("the body is over %d bytes", tooLarge.Limit))
		return
	}
	writeError(w, http.StatusBadRequest, err)
}

func writeError(w http.ResponseWriter, status int, err error) {
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	writeJSON(w, status, errorBody{Error: err.Error(), Committed: errors.Is(err, cache.ErrUnconfirmed)})
}

func writeJSON[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header()["Content-Type"] = jsonType
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // This fails only if the client has left.
}
