package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/fleet"
	"github.com/stampede/stampede/storage"
)

func TestStartPassesOnWhyAnInstanceFailed(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "stampede")
	testbed.Must(t, os.WriteFile(binary, []byte("#!/bin/sh\necho \"no $STAMPEDE_REDIS\" >&2\n"), 0o700)) //nolint:gosec // It must be executable.
	_, err := fleet.Start(t.Context(), binary, storage.Addresses{Redis: "redis://a.test"}, 2)
	testbed.Contains(t, fmt.Sprint(err), "no redis://a.test")
}
