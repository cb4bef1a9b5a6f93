package handlers

import (
	"bytes"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
)

// An id has one key however it is spelled, or a write would miss a cached copy.
func FuzzParseID(f *testing.F) {
	for _, seed := range []string{"1", "007", "0", "+1", "-1", "1_0", "0x1", "9223372036854775807", "9223372036854775808", "१"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		id, key, err := parseID(text)
		n, digits := new(big.Int).SetString(text, 10)
		testbed.Equal(t, "accepted", err == nil, text == "" || digits && text[0] != '+' && n.Sign() > 0 && n.IsInt64())
		if err == nil {
			testbed.Equal(t, "the key", key, strconv.FormatInt(id, 10))
		}
	})
}

// Whatever a PUT accepts is in range, and its summary can be sent back unchanged.
func FuzzReadChange(f *testing.F) {
	for _, seed := range []string{
		newPrice, firstItem, `{"price_cents":1.2e2,"name":"\ud800\n<é>"}`, `{"price_cents":"7","name":null}`, `{"price_cents":1e999}`,
		"\xff\xfe{\x00}\x00", "\ufeff" + newPrice, "[]", "null",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		change, err := readChange(strings.NewReader(body))
		if err != nil {
			return
		}
		if change.PriceCents < 0 || change.PriceCents > MaxPriceCents {
			t.Errorf("accepted the price %d", change.PriceCents)
		}
		if change.Name == "" {
			change.Name = "kept"
		}
		summary := change.AppendSummary(nil)
		again, err := readChange(bytes.NewReader(summary))
		testbed.Must(t, err)
		testbed.Equal(t, "the summary sent back", string(again.AppendSummary(nil)), string(summary))
	})
}
