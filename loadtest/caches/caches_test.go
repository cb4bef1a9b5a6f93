package caches

import (
	"fmt"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

func TestCheckForNamesTheCause(t *testing.T) {
	for cause, change := range map[string]func(*run.Settings){
		"hybrid cannot use copies": func(s *run.Settings) { s.Copies = 2 },
		"--codec":                  func(s *run.Settings) { s.Codec = "xml" },
		"--ttl":                    func(s *run.Settings) { s.TTL = 0 },
	} {
		settings := run.DefaultSettings()
		testbed.Must(t, CheckFor(settings, cache.Hybrid))
		change(&settings)
		testbed.Contains(t, fmt.Sprint(CheckFor(settings, cache.Hybrid)), cause)
	}
}

func TestOptionsInForceAddTheCachesDefaults(t *testing.T) {
	settings := run.DefaultSettings()
	inForce := OptionsInForce(cache.SWR, settings)
	testbed.Equal(t, "the timeout", inForce.Timeout, settings.Timeout())
	testbed.Equal(t, "stale-if-error outlasts the TTL", inForce.StaleIfError > settings.TTL, true)
}
