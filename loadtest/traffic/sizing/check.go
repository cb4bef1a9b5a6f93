package sizing

import (
	"math"
	"strconv"
	"time"
)

const (
	// A check aims to take checkTime, at no more than a rate that a laptop keeps up.
	checkTime = time.Minute
	checkRate = 1000
	// shortestCheckTTL keeps a scaled TTL well above the jitter of real requests.
	shortestCheckTTL = 200 * time.Millisecond
	// itemBytes is what a small item of the catalogue counts for in local memory.
	itemBytes = 565
)

// Check is the replay that tests the advice on a real cache. It plays the log
// faster, with the TTL and the load time shortened alike, and with the memory
// that holds as many catalogue items as the advice has entries.
type Check struct {
	// Command is left to the caller, who knows the files.
	Command  string  `json:"command"`
	HitRatio float64 `json:"hit_ratio"` // to expect
	Takes    Seconds `json:"takes_s"`

	Speed    float64 `json:"speed"`
	TTL      Seconds `json:"ttl_s"`
	LoadTime Seconds `json:"load_time_s"`
	MemoryMB int64   `json:"memory_mb"`
	// Rate is set, in place of Speed, for a log without times of its own.
	Rate float64 `json:"rate,omitempty"`
}

func (m model) check(entries int, ttl time.Duration) Check {
	c := Check{MemoryMB: wholeMebibytes(int64(entries) * itemBytes)}
	if !m.log.Timed {
		c.Rate, c.Takes = checkRate, Seconds(float64(m.log.Len())/checkRate)
		c.TTL = seconds(max(ttl, c.Takes.Duration().Truncate(time.Hour)+time.Hour))
		return c
	}
	rate := float64(m.log.Len()) / m.span().Seconds()
	speed := roundDown(min(max(float64(m.span())/float64(checkTime), 1), checkRate/rate, max(float64(ttl)/float64(shortestCheckTTL), 1)))
	scaled := func(d time.Duration) Seconds { return Seconds(d.Seconds() / speed) }
	c.Takes, c.TTL, c.LoadTime = scaled(m.span()), scaled(ttl), min(scaled(m.LoadTime), seconds(MaxLoadTime))
	if c.Speed = speed; m.log.Start.IsZero() { // The caller paced the log.
		c.Speed, c.Rate = 0, math.Round(100*speed*rate)/100
	}
	return c
}

// roundDown returns 1, 2 or 5 times a power of ten.
func roundDown(v float64) float64 {
	decade := math.Pow10(int(math.Floor(math.Log10(v))))
	for _, factor := range []float64{5, 2} {
		if factor*decade <= v {
			return factor * decade
		}
	}
	return decade
}

func (c Check) entries() int { return int(c.MemoryMB * mebibyte / itemBytes) }

// Flags spells the check as attack's flags, all but those that name the log.
func (c Check) Flags() (words []string) {
	if c.Rate > 0 {
		words = []string{"--rate", strconv.FormatFloat(c.Rate, 'f', -1, 64)}
	} else if c.Speed != 1 {
		words = []string{"--speed", strconv.FormatFloat(c.Speed, 'f', -1, 64)}
	}
	return append(words, "--ttl", Duration(c.TTL.Duration()), "--load-time", Duration(c.LoadTime.Duration()),
		"--memory-mb", strconv.FormatInt(c.MemoryMB, 10))
}
