package trace

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"time"
)

// latest is past every time in a log: the year 2200.
const latest = 230 * 365 * 24 * time.Hour

// Go's parser accepts a fraction after the seconds of any layout.
var timeLayouts = []string{
	"2/Jan/2006:15:04:05 -0700", time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05",
	"2006-1-2 15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05Z0700",
	"2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 UTC", "2006-01-02 15:04:05 -0700 MST",
	"2006/1/2 15:04:05", "2.1.2006 15:04:05", "2/Jan/2006:15:04:05", "2 Jan 2006 15:04:05", "2-Jan-2006 15:04:05",
	"Jan 2, 2006 15:04:05", "Jan 2, 2006 @ 15:04:05", "Mon, 02 Jan 2006 15:04:05 GMT", time.RFC1123Z,
}

var (
	errNoTime        = errors.New("its time is not like 2026-03-01T09:00:00Z, 01/Mar/2026:09:00:00 +0000 or 1772355600")
	errAmbiguousDate = errors.New("its date may have the day or the month first: write it as 2026-03-01")
	errTimeRange     = errors.New("its time is before 1970 or after 2199")

	numericDate = regexp.MustCompile(`^\d\d?[/-]\d\d?[/-]\d\d`)
)

// timeParser reads times as the time since 1970. Those without a zone are UTC.
// It is quick because lines mostly repeat the last one's time, or its layout.
type timeParser struct {
	text   []byte
	at     time.Duration
	layout string
	// millis says that a number is not seconds, however small it is.
	millis bool
}

func (p *timeParser) parse(text []byte) (time.Duration, error) {
	if len(text) > 0 && bytes.Equal(text, p.text) {
		return p.at, nil
	}
	if at, ok := parseUnix(text); ok {
		if whole, _ := leadingNumber(text); p.millis && whole < int64(latest/time.Second) {
			at /= 1000
		}
		return at, nil
	}
	spelled := string(bytes.Trim(text, "[]"))
	t, err := time.Parse(p.layout, spelled)
	if err != nil || p.layout == "" {
		i := slices.IndexFunc(timeLayouts, func(layout string) bool {
			t, err = time.Parse(layout, spelled)
			return err == nil
		})
		if i < 0 && numericDate.Match(text) {
			return 0, errAmbiguousDate
		} else if i < 0 {
			return 0, errNoTime
		}
		p.layout = timeLayouts[i]
	}
	at, err := since1970(t)
	if err == nil {
		p.text, p.at = append(p.text[:0], text...), at
	}
	return at, err
}

func since1970(t time.Time) (time.Duration, error) {
	if at := t.Sub(time.Unix(0, 0)); at >= 0 && at < latest {
		return at, nil
	}
	return 0, errTimeRange
}

// parseUnix reads a number of seconds, milliseconds, microseconds or nanoseconds.
// The unit is the largest that gives a time before latest.
func parseUnix(text []byte) (at time.Duration, ok bool) {
	whole, digits := leadingNumber(text)
	rest, unit := text[digits:], time.Second
	if digits == 18 && len(rest) == 1 && whole < int64(latest/10) { // nanoseconds have 19 digits
		last, ok := leadingNumber(rest)
		return time.Duration(10*whole + last), ok == 1
	}
	for unit > 1 && whole >= int64(latest/unit) {
		unit /= 1000
	}
	at = time.Duration(whole) * unit
	if len(rest) == 0 || digits == 0 {
		return at, digits > 0
	}
	// After three digits or fewer, a comma may separate thousands.
	if rest[0] != '.' && (rest[0] != ',' || digits <= 3 && len(rest) == len(",000")) {
		return 0, false
	}
	for _, digit := range rest[1:] {
		if digit < '0' || digit > '9' {
			return 0, false
		}
		unit /= 10
		at += time.Duration(digit-'0') * unit
	}
	return at, true
}
