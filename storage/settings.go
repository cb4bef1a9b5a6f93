package storage

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// Settings are what a user can tune on a cache over the catalogue. The same
// struct is the command line's flags and a saved run's record of them.
type Settings struct {
	TTL      time.Duration `json:"ttl_ns" name:"ttl" default:"3s" env:"STAMPEDE_TTL" help:"How long a cached value stays fresh."`
	LoadTime time.Duration `json:"load_time_ns" default:"500ms" env:"STAMPEDE_LOAD_TIME" help:"Pad every origin load to this; 0 leaves only the real queries."`
	Beta     float64       `json:"beta" default:"1" env:"STAMPEDE_BETA" help:"How early probabilistic refreshes."`
	MemoryMB int           `json:"memory_mb" name:"memory-mb" default:"64" env:"STAMPEDE_MEMORY_MB" help:"Local memory of each strategy that keeps objects, in MiB."`
	Codec    string        `json:"codec" default:"goccy" env:"STAMPEDE_CODEC" help:"JSON library for values in Redis: goccy or std."`

	Jitter      float64       `json:"jitter,omitempty" env:"STAMPEDE_JITTER" type:"share" help:"Spread each TTL by this share either way, such as 0.1 or 10%."`
	NegativeTTL time.Duration `json:"negative_ttl_ns,omitempty" name:"negative-ttl" env:"STAMPEDE_NEGATIVE_TTL" help:"Remember for this long that an item does not exist."`
	Bloom       bool          `json:"bloom,omitempty" env:"STAMPEDE_BLOOM" help:"Keep absent ids from the database with a Bloom filter."`
	Copies      int           `json:"copies,omitempty" env:"STAMPEDE_COPIES" help:"Store each value under this many keys."`
	OriginLimit int           `json:"origin_limit,omitempty" env:"STAMPEDE_ORIGIN_LIMIT" help:"Shed loads beyond this many at once, per strategy and instance."`
	Warm        int           `json:"warm,omitempty" env:"STAMPEDE_WARM" help:"Load this many of the hottest items before taking traffic."`
}

// DefaultSettings are those of the first article's experiment.
func DefaultSettings() Settings {
	return Settings{TTL: 3 * time.Second, LoadTime: 500 * time.Millisecond, Beta: 1, MemoryMB: 64, Codec: "goccy"}
}

// Limits on Settings.
const (
	MaxTTL      = 365 * 24 * time.Hour
	MaxLoadTime = time.Minute
	MaxMemoryMB = 16 << 10
	MaxWarm     = 10_000
)

// Check names the first setting that is out of range.
func (s Settings) Check() error {
	switch {
	case s.TTL < time.Millisecond || s.TTL > MaxTTL:
		return fmt.Errorf("--ttl must be between 1ms and a year, not %v", s.TTL)
	case s.LoadTime < 0 || s.LoadTime > MaxLoadTime:
		return fmt.Errorf("--load-time must be between 0 and %v, not %v", MaxLoadTime, s.LoadTime)
	case !(s.Beta > 0) || math.IsInf(s.Beta, 0):
		return fmt.Errorf("--beta must be above 0, not %v", s.Beta)
	case s.MemoryMB < 1 || s.MemoryMB > MaxMemoryMB:
		return fmt.Errorf("--memory-mb must be between 1 and %d, not %d", MaxMemoryMB, s.MemoryMB)
	case catalog.Codecs[s.Codec].Marshal == nil:
		return fmt.Errorf("--codec must be goccy or std, not %q", s.Codec)
	case s.Warm < 0 || s.Warm > MaxWarm:
		return fmt.Errorf("--warm must be between 0 and %d, not %d", MaxWarm, s.Warm)
	}
	return s.addOns().Check()
}

// CheckFor refuses an unknown strategy, and add-ons that make no sense with it.
func (s Settings) CheckFor(strategy cache.Strategy) error {
	profile, err := strategy.Profile()
	if err != nil {
		return err
	}
	if _, refusals := s.addOns().For(profile); len(refusals) > 0 {
		return refusals[0]
	}
	return s.Check()
}

// Timeout bounds a load, and the wait for somebody else's.
func (s Settings) Timeout() time.Duration { return 8*time.Second + 4*s.LoadTime }

func (s Settings) addOns() cache.AddOns {
	return cache.AddOns{Jitter: s.Jitter, NegativeTTL: s.NegativeTTL, Copies: s.Copies, OriginLimit: s.OriginLimit}
}

// Flags spells the settings that differ from the defaults as command-line words.
func (s Settings) Flags() (words []string) {
	d := DefaultSettings()
	add := func(differs bool, flag string, value any) {
		if differs {
			words = append(words, flag, fmt.Sprint(value))
		}
	}
	add(s.TTL != d.TTL, "--ttl", s.TTL)
	add(s.LoadTime != d.LoadTime, "--load-time", s.LoadTime)
	add(s.Beta != d.Beta, "--beta", s.Beta)
	add(s.MemoryMB != d.MemoryMB, "--memory-mb", s.MemoryMB)
	add(s.Codec != d.Codec, "--codec", s.Codec)
	add(s.Jitter != 0, "--jitter", s.Jitter)
	add(s.NegativeTTL != 0, "--negative-ttl", s.NegativeTTL)
	add(s.Copies != 0, "--copies", s.Copies)
	add(s.OriginLimit != 0, "--origin-limit", s.OriginLimit)
	add(s.Warm != 0, "--warm", s.Warm)
	if s.Bloom {
		words = append(words, "--bloom")
	}
	return words
}

// String gives the TTL and load time, and whatever else differs from the defaults.
func (s Settings) String() string {
	rest := s
	rest.TTL, rest.LoadTime = DefaultSettings().TTL, DefaultSettings().LoadTime
	others := strings.ReplaceAll(" "+strings.Join(rest.Flags(), " "), " --", ", ")
	ttl := strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(s.TTL.String())
	return strings.TrimSpace(fmt.Sprintf("TTL %s, load time %v%s", ttl, s.LoadTime, others))
}
