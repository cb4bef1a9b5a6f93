// Package lab opens the service's Redis and database for a test.
package lab

import (
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage"
)

// Real returns the addresses of a real Redis and Postgres of the test's own.
func Real(t testing.TB) storage.Addresses {
	t.Helper()
	return storage.Addresses{Postgres: testbed.Postgres(t), Redis: "redis://" + testbed.Redis(t).Addr}
}

// Open opens backends until the test ends.
func Open(t testing.TB, addresses storage.Addresses) *storage.Backends {
	t.Helper()
	backends, err := storage.Open(t.Context(), addresses)
	testbed.Must(t, err)
	t.Cleanup(func() { testbed.Must(t, backends.Close()) })
	return backends
}

// OnBoth runs test on embedded backends and on real ones.
func OnBoth(t *testing.T, test func(t *testing.T, addresses storage.Addresses)) {
	t.Run("embedded", func(t *testing.T) { test(t, storage.Addresses{}) })
	t.Run("real", func(t *testing.T) { test(t, Real(t)) })
}
