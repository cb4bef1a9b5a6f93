package sandbox

import (
	"errors"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

func TestEachSandboxStartsColdAndReportsALoadUntilItIsSeen(t *testing.T) {
	registry := NewRegistry(lab.Open(t, storage.Addresses{}))
	defer registry.Close()
	settings := run.DefaultSettings()
	settings.LoadTime = 0
	for range 2 {
		header := Spec{ID: catalog.NewScopeName(), Strategy: cache.Simple, Settings: settings}.Encode()
		items, err := registry.Cache(header)
		testbed.Must(t, err)
		_, _, err = items.Get(t.Context(), "1")
		testbed.Must(t, err)
		for _, seen := range []int{0, 0, 2} {
			reply, err := registry.Control(t.Context(), header, Control{Seen: map[string]int{registry.Instance: seen}})
			testbed.Must(t, err)
			testbed.Equal(t, "events, of one start and one end", len(reply.Events), 2-seen)
		}
	}
	_, err := registry.Cache("* {}")
	testbed.Equal(t, "a glob as id is refused", errors.Is(err, ErrBadSpec), true)
}

func TestASandboxWhoseRunnerWasKilledIsClearedAway(t *testing.T) {
	backends := lab.Open(t, storage.Addresses{})
	registry := NewRegistry(backends)
	defer registry.Close()
	settings := run.DefaultSettings()
	settings.TTL, settings.LoadTime = time.Hour, 0
	header := Spec{ID: "20200101killedrunner", Strategy: cache.Simple, Settings: settings}.Encode() // No run lasts since that day.
	items, err := registry.Cache(header)
	testbed.Must(t, err)
	_, err = registry.WriteOutside(t.Context(), header, "1", &catalog.Item{PriceCents: 5})
	testbed.Must(t, err)
	_, _, err = items.Get(t.Context(), "1")
	testbed.Must(t, err)
	leftovers := func() (rows, keys bool) {
		scopes, err := backends.Catalog.Scopes(t.Context())
		testbed.Must(t, err)
		return len(scopes) > 0, len(backends.Redis.Keys(t.Context(), "*killedrunner*").Val()) > 0
	}
	if rows, keys := leftovers(); !rows || !keys {
		t.Fatalf("the run has rows: %v; and keys: %v", rows, keys)
	}

	registry.find(header).idle.Reset(0)
	testbed.Eventually(t, "nothing of it is left", func() bool {
		rows, keys := leftovers()
		return !rows && !keys && registry.find(header) == nil
	})
}
