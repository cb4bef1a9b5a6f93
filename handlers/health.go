package handlers

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

func healthz(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

// readyz checks only the database. Without Redis the service is slower, but its answers
// are still right.
func (s Service) readyz(w http.ResponseWriter, r *http.Request) {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	if err := s.Backends.Catalog.Ping(ctx); err != nil {
		writeError(w, http.StatusServiceUnavailable, fmt.Errorf("the catalogue cannot be read: %w", err))
		return
	}
	environment := s.Backends.Environment
	writeJSON(w, http.StatusOK, map[string]string{"status": "ready", "redis": environment.Redis, "database": environment.Database})
}
