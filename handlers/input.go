package handlers

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stampede/stampede/storage/catalog"
)

// Limits on an item.
const (
	MaxPriceCents = 1_000_000_000_000
	MaxNameLength = 1000
)

var errBadID = fmt.Errorf("the id must be a whole number from 1 to %d", math.MaxInt64)

// parseID returns an item's id and its cache key. The key is the same however the id is
// spelled, so 007 and 7 are one item.
func parseID(text string) (id int64, key string, err error) {
	if text == "" {
		return 1, "1", nil
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil || n == 0 {
		return 0, "", errBadID
	}
	return int64(n), strings.TrimLeft(text, "0"), nil
}

// putBody accepts a summary's computed fields, so that a client can send back
// what it read. Any other field is probably a typing error.
type putBody struct {
	PriceCents json.Number `json:"price_cents"`
	Name       *string     `json:"name"`

	ID              json.RawMessage `json:"id"`
	Version         json.RawMessage `json:"version"`
	FinalPriceCents json.RawMessage `json:"final_price_cents"`
	Variants        json.RawMessage `json:"variants"`
	Reviews         json.RawMessage `json:"reviews"`
	Attributes      json.RawMessage `json:"attributes"`
}

// readChange returns the price and, if the body has one, the name.
func readChange(r io.Reader) (*catalog.Item, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil || !utf8.Valid(text) {
		return nil, errors.New("the body is not UTF-8")
	}
	var body putBody
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return nil, fmt.Errorf(`the body must be JSON like {"price_cents": 120, "name": "optional"}: %w`, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("the body goes on after its JSON object")
	}

	cents, err := body.PriceCents.Float64()
	if err != nil || cents != math.Trunc(cents) || cents < 0 || cents > MaxPriceCents {
		return nil, fmt.Errorf("price_cents must be given, as a whole number from 0 to %d", MaxPriceCents)
	}
	change := &catalog.Item{PriceCents: int64(cents)}
	if body.Name != nil {
		change.Name = *body.Name
		if change.Name == "" || utf8.RuneCountInString(change.Name) > MaxNameLength || strings.ContainsRune(change.Name, 0) {
			return nil, fmt.Errorf("name must have 1 to %d characters, none of them NUL; leave it out to keep the old one", MaxNameLength)
		}
	}
	return change, nil
}
