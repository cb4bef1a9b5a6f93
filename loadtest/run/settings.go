package run

import (
	"fmt"
	"strings"
	"time"
)

// Settings are what a user can tune on a cache over the catalogue. The same
// struct is the command line's flags and a saved run's record of them. To add a
// setting, add a field with the tags that flag describes, and read it in package caches.
type Settings struct {
	TTL      time.Duration `json:"ttl_ns" name:"ttl" default:"3s" min:"1ms" max:"8760h" env:"STAMPEDE_TTL" help:"How long a cached value stays fresh."`
	LoadTime time.Duration `json:"load_time_ns" default:"500ms" min:"0" max:"1m" env:"STAMPEDE_LOAD_TIME" help:"Pad every origin load to this; 0 leaves only the real queries."`
	Beta     float64       `json:"beta" default:"1" above:"0" env:"STAMPEDE_BETA" help:"How early probabilistic refreshes."`
	MemoryMB int           `json:"memory_mb" name:"memory-mb" default:"64" min:"1" max:"16384" env:"STAMPEDE_MEMORY_MB" help:"Local memory of each strategy that keeps objects, in MiB."`
	Codec    string        `json:"codec" default:"goccy" env:"STAMPEDE_CODEC" help:"JSON library for values in Redis: goccy or std."`

	Jitter      float64       `json:"jitter,omitempty" env:"STAMPEDE_JITTER" type:"share" help:"Spread each TTL by this share either way, such as 0.1 or 10%."`
	NegativeTTL time.Duration `json:"negative_ttl_ns,omitempty" name:"negative-ttl" env:"STAMPEDE_NEGATIVE_TTL" help:"Remember for this long that an item does not exist."`
	Bloom       bool          `json:"bloom,omitempty" env:"STAMPEDE_BLOOM" help:"Keep absent ids from the database with a Bloom filter."`
	Copies      int           `json:"copies,omitempty" env:"STAMPEDE_COPIES" help:"Store each value under this many keys."`
	OriginLimit int           `json:"origin_limit,omitempty" env:"STAMPEDE_ORIGIN_LIMIT" help:"Shed loads beyond this many at once, per strategy and instance."`
	OriginWait  time.Duration `json:"origin_wait_ns,omitempty" min:"0" max:"1m" env:"STAMPEDE_ORIGIN_WAIT" help:"Let a load beyond that limit wait this long for its turn before it is shed."`
	Warm        int           `json:"warm,omitempty" min:"0" max:"10000" env:"STAMPEDE_WARM" help:"Load this many of the hottest items before taking traffic."`
}

// DefaultSettings are those of the first article's experiment.
func DefaultSettings() Settings { return defaults[Settings]() }

// CheckRanges names the first setting that is out of its range.
func (s Settings) CheckRanges() error { return checkRanges(s) }

// Timeout bounds a load, and the wait for somebody else's.
func (s Settings) Timeout() time.Duration { return 8*time.Second + 4*s.LoadTime }

// Flags returns the command-line words for the settings that differ from the defaults.
func (s Settings) Flags() []string { return changedFlags(s) }

// String gives the TTL and load time, and whatever else differs from the defaults.
func (s Settings) String() string {
	rest := s
	rest.TTL, rest.LoadTime = DefaultSettings().TTL, DefaultSettings().LoadTime
	others := strings.ReplaceAll(" "+strings.Join(rest.Flags(), " "), " --", ", ")
	ttl := strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(s.TTL.String())
	return strings.TrimSpace(fmt.Sprintf("TTL %s, load time %v%s", ttl, s.LoadTime, others))
}
