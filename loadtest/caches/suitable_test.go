package caches_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
)

func TestOpenLeavesOutWhatARedisUserCannotRun(t *testing.T) {
	for limit, refused := range map[string]string{
		"-time":         "[]",
		"-info":         "[coherent hybrid leased swr write-behind]",
		"resetchannels": "[coherent]",
		"-@scripting":   "[coherent hybrid leased locked swr write-behind]",
	} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			redis := testbed.Redis(t, "user shop on >word ~* &* +@all "+limit)
			backends := lab.Open(t, storage.Addresses{Redis: "redis://shop:word@" + redis.Addr + "?read_timeout=30s"})
			set, err := caches.Open(t.Context(), backends, run.DefaultSettings())
			testbed.Must(t, err)
			testbed.Equal(t, fmt.Sprint("refused ", set.Unsuitable), fmt.Sprint(slices.Sorted(maps.Keys(set.Unsuitable))), refused)
			testbed.Equal(t, "strategies", len(set.ByStrategy)+len(set.Unsuitable), len(cache.Profiles()))
			testbed.Must(t, set.Close(t.Context()))
		})
	}
}
