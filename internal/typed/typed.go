// Package typed reads numbers and durations as people type them. Flags,
// environment variables and the live page all use it, so they agree.
package typed

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

var (
	decimal = regexp.MustCompile(`^[+-]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)
	grouped = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}([, ]\d{3})+$`)
	// In much of the world 1.000 is a thousand.
	pointGrouped = regexp.MustCompile(`^[+-]?\d+\.000$`)
)

// Number reads a decimal number. A comma is refused, since 1,500 has two readings.
func Number(text string) (float64, error) {
	plain := strings.TrimSpace(text)
	value, err := strconv.ParseFloat(plain, 64)
	if err != nil || !decimal.MatchString(plain) {
		return 0, fmt.Errorf("%q is not a number: write 1500 or 1.5", text)
	}
	return value, nil
}

// Whole reads a whole number, always in base ten: 1000, 1,000, 1_000, 1e3 or 1k.
func Whole(text string) (*big.Int, error) {
	plain := strings.TrimSpace(text)
	if grouped.MatchString(plain) {
		plain = strings.NewReplacer(",", "", " ", "").Replace(plain)
	}
	plain = strings.NewReplacer("k", "e3", "K", "e3", "M", "e6").Replace(plain)
	if decimal.MatchString(plain) && !pointGrouped.MatchString(plain) {
		if value, ok := new(big.Rat).SetString(strings.ReplaceAll(plain, "_", "")); ok && value.IsInt() {
			return value.Num(), nil
		}
	}
	return nil, fmt.Errorf("%q is not a whole number: write 1000 or 1k", text)
}

var (
	unitWord  = regexp.MustCompile(`\s*\pL+\s*`)
	longUnits = map[string]string{
		"msec": "ms", "millisecond": "ms", "sec": "s", "second": "s", "min": "m", "minute": "m",
		"hr": "h", "hour": "h", "day": "d", "week": "w",
	}
)

// Duration reads Go's durations, and also days, weeks and units in words: 1d12h or 5 min.
func Duration(text string) (time.Duration, error) {
	plain := unitWord.ReplaceAllStringFunc(strings.TrimSpace(text), func(unit string) string {
		if unit = strings.TrimSpace(unit); unit == "M" {
			return unit // It may mean months, so it is left to be refused.
		}
		unit = strings.ToLower(unit)
		if short, ok := longUnits[strings.TrimSuffix(unit, "s")]; ok {
			return short
		}
		return unit
	})
	duration, err := str2duration.ParseDuration(plain)
	if err == nil {
		return duration, nil
	}
	if number, err := Number(text); err == nil && math.Abs(number) < 1e9 {
		return 0, fmt.Errorf("%q needs a unit: write %vs or %[2]vms", text, number)
	}
	return 0, fmt.Errorf("%q is not a duration: write 500ms, 30s, 5m, 1h30m or 1d", text)
}
