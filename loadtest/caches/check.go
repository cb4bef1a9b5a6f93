package caches

import (
	"cmp"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// Check names the first setting that no strategy could use.
func Check(settings run.Settings) error {
	if catalog.Codecs[settings.Codec].Marshal == nil {
		return fmt.Errorf("--codec must be goccy or std, not %q", settings.Codec)
	}
	return cmp.Or(settings.CheckRanges(), addOns(settings).Check())
}

// CheckFor also refuses an unknown strategy, and add-ons that make no sense with the strategy.
func CheckFor(settings run.Settings, strategy cache.Strategy) error {
	return cmp.Or(checkAddOns(addOns(settings), strategy), Check(settings))
}

// CheckGutter refuses a strategy that cannot use a gutter, with the reason.
func CheckGutter(strategy cache.Strategy) error {
	return checkAddOns(cache.AddOns{Gutter: &redis.Client{}}, strategy)
}

func checkAddOns(wanted cache.AddOns, strategy cache.Strategy) error {
	profile, err := strategy.Profile()
	_, refusals := wanted.For(profile)
	return cmp.Or(err, cmp.Or(refusals...))
}
