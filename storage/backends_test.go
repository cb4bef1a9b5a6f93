package storage_test

import (
	"fmt"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/storage"
)

func TestDeleteKeysTouchesOneCacheOnly(t *testing.T) {
	lab.OnBoth(t, func(t *testing.T, addresses storage.Addresses) {
		client := lab.Open(t, addresses).Redis
		testbed.Must(t, client.MSet(t.Context(), "a:1", "", "a:2", "", "ab:1", "").Err())
		testbed.Must(t, storage.DeleteKeys(t.Context(), client, "a"))
		testbed.Equal(t, "the keys left", fmt.Sprint(client.Keys(t.Context(), "*").Val()), "[ab:1]")
	})
}
