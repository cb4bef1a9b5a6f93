package catalog

import (
	"encoding/json"
	"errors"
	"fmt"

	goccy "github.com/goccy/go-json"
)

// tagged is an interface value as a table row and as JSON.
type tagged struct {
	Kind   string `db:"kind" json:"kind"`
	Label  string `db:"label" json:"label,omitempty"`
	Text   string `db:"text" json:"text,omitempty"`
	Number int64  `db:"number" json:"number,omitempty"`
}

func (a textAttribute) flat() tagged { return tagged{Kind: "text", Label: a.label, Text: a.text} }
func (a numberAttribute) flat() tagged {
	return tagged{Kind: "number", Label: a.label, Number: a.number}
}
func (d percentOff) flat() tagged { return tagged{Kind: "percent", Number: int64(d)} }
func (d centsOff) flat() tagged   { return tagged{Kind: "cents", Number: int64(d)} }

// addTagged gives each value its real type.
func (item *Item) addTagged(values []tagged) error {
	for _, t := range values {
		switch t.Kind {
		case "text":
			item.Attributes = append(item.Attributes, textAttribute{t.Label, t.Text})
		case "number":
			item.Attributes = append(item.Attributes, numberAttribute{t.Label, t.Number})
		case "percent":
			item.Discounts = append(item.Discounts, percentOff(t.Number))
		case "cents":
			item.Discounts = append(item.Discounts, centsOff(t.Number))
		default:
			return fmt.Errorf("item %d has a part of unknown kind %q", item.ID, t.Kind)
		}
	}
	return nil
}

type wireItem struct {
	ID         int64         `json:"id"`
	Version    int64         `json:"version"`
	Name       string        `json:"name"`
	PriceCents int64         `json:"price_cents"`
	Variants   []Variant     `json:"variants,omitempty"`
	Reviews    []Review      `json:"reviews,omitempty"`
	Tagged     []tagged      `json:"tagged,omitempty"`
	Queued     *queuedChange `json:"queued,omitempty"`
}

// Codec stores items as JSON, with the given library.
type Codec struct {
	Marshal   func(v any) ([]byte, error)
	Unmarshal func(data []byte, v any) error
}

// Codecs are the libraries on offer, by name. They read each other's output.
var Codecs = map[string]Codec{
	"std":   {json.Marshal, json.Unmarshal},
	"goccy": {goccy.Marshal, goccy.Unmarshal},
}

// Encode implements cache.Codec.
func (c Codec) Encode(item *Item) ([]byte, error) {
	wire := wireItem{item.ID, item.Version, item.Name, item.PriceCents, item.Variants, item.Reviews, nil, nil}
	if item.queued != (queuedChange{}) {
		wire.Queued = &item.queued
	}
	for _, attribute := range item.Attributes {
		wire.Tagged = append(wire.Tagged, attribute.flat())
	}
	for _, discount := range item.Discounts {
		wire.Tagged = append(wire.Tagged, discount.flat())
	}
	return c.Marshal(&wire)
}

// Decode implements cache.Codec.
func (c Codec) Decode(data []byte) (*Item, error) {
	var wire wireItem
	if err := c.Unmarshal(data, &wire); err != nil {
		return nil, err
	}
	if wire.ID == 0 {
		return nil, errors.New("the JSON is not an item")
	}
	item := &Item{ID: wire.ID, Version: wire.Version, Name: wire.Name, PriceCents: wire.PriceCents, Variants: wire.Variants, Reviews: wire.Reviews}
	if wire.Queued != nil {
		item.queued = *wire.Queued
	}
	return item, item.addTagged(wire.Tagged)
}
