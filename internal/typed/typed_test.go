package typed

import (
	"fmt"
	"strings"
	"testing"
)

// check compares what parse makes of each text, or its error, with the wanted ending.
func check[T any](t *testing.T, parse func(string) (T, error), wanted map[string]string) {
	for text, want := range wanted {
		value, err := parse(text)
		if err == nil && fmt.Sprint(value) != want || err != nil && !strings.Contains(err.Error(), `" `+want) {
			t.Errorf("%q: got %v and %v, want %s", text, value, err, want)
		}
	}
}

func TestNumber(t *testing.T) {
	const refused = "is not a number"
	check(t, Number, map[string]string{
		"010": "10", ".5": "0.5", "-2": "-2", "1e3": "1000", "1_000": "1000",
		"": refused, "1,5": refused, "1,500": refused, "0x1p4": refused, "NaN": refused, "inf": refused, "1e999": refused,
	})
	const padded = " 1.5\r"
	cases := map[string]string{}
	cases[padded] = "1.5"
	check(t, Number, cases)
}

func TestWhole(t *testing.T) {
	const refused = "is not a whole number"
	check(t, Whole, map[string]string{
		"010": "10", "08": "8", "0": "0", " 7 ": "7", "-3": "-3", "10,000": "10000", "1 000 000": "1000000", "1_000": "1000",
		"1e6": "1000000", "1.5k": "1500", "1M": "1000000", "5.0": "5", "18446744073709551615": "18446744073709551615",
		"": refused, "0x10": refused, "0b1": refused, "1.5": refused, "1.000": refused, "1,5": refused, "1m": refused, "4/2": refused, "k": refused,
	})
}

func TestDuration(t *testing.T) {
	const refused = "is not a duration"
	check(t, Duration, map[string]string{
		"1d": "24h0m0s", "1.5d": "36h0m0s", "1w": "168h0m0s", "1d 12h": "36h0m0s", "0": "0s", "-1s": "-1s", "010s": "10s",
		" 30 S\r": "30s", "5min": "5m0s", "2 Hours": "2h0m0s", "500MS": "500ms", "2µs": "2µs",
		"60": "needs a unit: write 60s or 60ms",
		"":   refused, "1M": refused, "1 month": refused, "1 5s": refused, "1,5s": refused, "1:30": refused, "999999999d": refused,
	})
}
