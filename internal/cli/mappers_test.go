package cli

import (
	"fmt"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
)

func parsed(t *testing.T, args ...string) (*commands, error) {
	var all commands
	parser, err := newParser(t.Context(), &all)
	testbed.Must(t, err)
	_, err = parser.Parse(args)
	return &all, err
}

func TestFlagsAndVariablesAreReadAsPeopleTypeThem(t *testing.T) {
	t.Setenv("STAMPEDE_NEGATIVE_TTL", "1w\r")
	t.Setenv("STAMPEDE_MEMORY_MB", "010")
	t.Setenv("STAMPEDE_LOAD_TIME", "")
	t.Setenv("STAMPEDE_REDIS_MODE", "ring\r")
	all, err := parsed(t, "attack", "--ttl", "1d", "--keys", "010", "--seed", "09", "--instances", "02", "--duration", "2 min", "--zipf", " 1.5")
	testbed.Must(t, err)
	settings, workload := all.Attack.Settings, all.Attack.Workload
	testbed.Equal(t, "durations", fmt.Sprint(settings.TTL, settings.NegativeTTL, settings.LoadTime, workload.Duration), "24h0m0s 168h0m0s 500ms 2m0s")
	testbed.Equal(t, "numbers", fmt.Sprint(workload.Keys, workload.Seed, all.Attack.Instances, settings.MemoryMB, workload.Zipf), "10 9 2 10 1.5")
	testbed.Equal(t, "the mode", all.Attack.Addresses.RedisMode, "ring")

	all, err = parsed(t, "size", "log", "--ttl", "1d, 5min", "--entries", "010,10k", "--rate", "60/min")
	testbed.Must(t, err)
	testbed.Equal(t, "lists", fmt.Sprint(all.Size.TTL, all.Size.Entries, *all.Size.Rate), "[24h0m0s 5m0s] [10 10000] 1")

	for _, row := range [][3]string{{"--ttl", "60", "needs a unit"}, {"--keys", "0x10", "not a whole number"}, {"--seed", "-1", "out of range"}, {"--keys", "1e30", "out of range"}} {
		_, err = parsed(t, "attack", row[0], row[1])
		testbed.Contains(t, fmt.Sprint(err), row[2])
	}
}
