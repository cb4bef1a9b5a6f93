package experiments

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

const (
	// soughtItem takes soughtShare of the reads, and otherItems share the rest evenly.
	soughtItem  = "4242"
	soughtShare = 0.3
	otherItems  = 200
	seekReads   = 20_000
)

// seekStrategies read from Redis every time, and almost never.
var seekStrategies = []cache.Strategy{cache.Simple, cache.Coherent}

// findingHotKeys has no claims, because the second article names both ways but gives no figure.
var findingHotKeys = Experiment{
	Name:     "finding-hot-keys",
	Question: "One key takes 30% of the reads. Who can tell which one it is?",
	Takes:    4 * time.Second, TakesQuick: 4 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		if !t.hasRedisPrograms() {
			return nil
		}
		for _, strategy := range seekStrategies {
			if err := seekHotKey(ctx, t, strategy); err != nil {
				return err
			}
		}
		return nil
	},

	judge: func(r *results) finding.Finding {
		if r.run.Values[lacksRedis] > 0 {
			return withoutRedisPrograms
		}
		stats := bars("What the cache's Stats say", "% of reads")
		redis := bars("What redis-cli --hotkeys says", "Redis's logarithmic counter; 0 if the key is not listed")
		// A tool finds the key if it stands well clear of the next.
		findsUnder := func(tool string, figure *finding.Bars) string {
			var found []string
			for _, strategy := range seekStrategies {
				hot, next := r.value(seekValue(strategy, tool, true)), r.value(seekValue(strategy, tool, false))
				figure.Bars = append(figure.Bars, bar(string(strategy)+": the hot key", hot), bar(string(strategy)+": the highest other key", next))
				if hot > 2*next {
					found = append(found, string(strategy))
				}
			}
			return []string{"under neither strategy", "only under " + strings.Join(found, ""), "under both strategies"}[len(found)]
		}
		return finding.Finding{
			Title: sprintf("Stats finds the hot key %s, and redis-cli --hotkeys %s", findsUnder("stats", &stats), findsUnder("redis", &redis)),
			Why: sprintf("Each strategy serves %d reads of %d keys from a Redis of its own, with the LFU policy that --hotkeys needs. "+
				"Redis counts the commands that reach it. With simple that is every read. With coherent a hit comes from local memory, so Redis sees each key "+
				"only when it is loaded, however hot it is. Stats samples the reads in the client, and so sees both.", seekReads, otherItems+1),
			Bars: []finding.Bars{stats, redis},
		}
	},
}

// seekValue names what a tool said of the hot key, or else of the highest other one.
func seekValue(strategy cache.Strategy, tool string, hot bool) string {
	if hot {
		return string(strategy) + "_" + tool + "_hot"
	}
	return string(strategy) + "_" + tool + "_other"
}

var hotKeyLine = regexp.MustCompile(`hot key found with counter: (\d+)\s+keyname: (\S+)`)

func seekHotKey(ctx context.Context, t *trial, strategy cache.Strategy) error {
	r, addr, err := t.rigOnOwnRedis(ctx, strategy, time.Hour, "maxmemory-policy allkeys-lfu")
	if err != nil {
		return err
	}
	c, err := r.instance()
	if err != nil {
		return err
	}
	keys, random := make([]string, seekReads), rand.New(rand.NewPCG(1, 1))
	for i := range keys {
		if keys[i] = soughtItem; random.Float64() >= soughtShare {
			keys[i] = catalog.Key(1 + random.Int64N(otherItems))
		}
	}
	if err := forEach(keys, func(key string) error { _, _, err := c.Get(ctx, key); return err }); err != nil {
		return err
	}
	report, err := exec.CommandContext(ctx, redisCLI, "-u", "redis://"+addr, "--hotkeys").Output()
	listed := hotKeyLine.FindAllStringSubmatch(string(report), -1)
	if err != nil || len(listed) == 0 {
		return fmt.Errorf("redis-cli --hotkeys listed no key (%v): %.200s", err, report) //nolint:errorlint // err may be nil.
	}

	// note keeps the hot key's figure, and the highest of the others'.
	note := func(tool, key string, figure float64) {
		name := seekValue(strategy, tool, strings.Contains(key, soughtItem))
		t.run.Values[name] = max(t.run.Values[name], figure)
	}
	note("stats", soughtItem, 0) // in case it is not listed
	note("redis", soughtItem, 0)
	for _, hot := range c.Stats().HotKeys {
		note("stats", hot.Key, 100*float64(hot.Reads)/seekReads)
	}
	for _, line := range listed {
		counter, _ := strconv.ParseFloat(line[1], 64) // It is all digits.
		note("redis", strings.Replace(line[2], r.config.Name, "", 1), counter)
	}
	return nil
}
