package sandbox

import (
	"errors"
	"testing"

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
