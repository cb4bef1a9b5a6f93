package live

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// handler is an HTTP handler that may return an error, which ServeHTTP then turns into the
// answer.
type handler func(http.ResponseWriter, *http.Request) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := h(w, r)
	if err == nil {
		return
	}
	status := http.StatusInternalServerError
	if refused, ok := errors.AsType[refusal](err); ok {
		status = refused.status
	}
	_ = answer(w, status, map[string]string{"error": err.Error()})
}

// refusal is an error that has a status of its own.
type refusal struct {
	error
	status int
}

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

func answer[Body any](w http.ResponseWriter, status int, body Body) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(data) // This fails only if the client has left.
	return nil
}
