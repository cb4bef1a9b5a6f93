package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/cache/promstats"
)

const maxBody = 64 << 20

// Routes is the shop's HTTP interface. Being an example, it asks nobody who they are.
func (s *Shop) Routes() http.Handler {
	mux := http.NewServeMux()
	registry := prometheus.NewRegistry()
	registry.MustRegister(promstats.New(s.products, s.listings))
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))

	mux.HandleFunc("GET /{tenant}/categories/{category}", func(w http.ResponseWriter, r *http.Request) {
		page, err := s.Listing(r.Context(), r.PathValue("tenant"), r.PathValue("category"))
		answer(w, page, err)
	})
	mux.HandleFunc("POST /{tenant}/prices", withBody(func(ctx context.Context, tenant string, centsBySKU map[string]int64) error {
		centsByKey := map[string]int64{}
		for sku, cents := range centsBySKU {
			centsByKey[keyOf(tenant, sku)] = cents
		}
		return s.Reprice(ctx, centsByKey)
	}))
	mux.HandleFunc("POST /{tenant}/products", withBody(s.Import))
	mux.HandleFunc("DELETE /{tenant}", func(w http.ResponseWriter, r *http.Request) {
		answer(w, "ok", s.DropTenant(r.Context(), r.PathValue("tenant")))
	})
	return mux
}

func withBody[Body any](write func(ctx context.Context, tenant string, body Body) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body Body
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		answer(w, "ok", write(r.Context(), r.PathValue("tenant"), body))
	}
}

func answer[Body any](w http.ResponseWriter, body Body, err error) {
	switch {
	case errors.Is(err, cache.ErrUnconfirmed):
		http.Error(w, "other replicas may show the old data for a while", http.StatusServiceUnavailable)
	case err != nil:
		slog.Error("a request failed", "error", err)
		http.Error(w, "the request failed", http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body) // It fails only if the client has left.
	}
}
