// Package catalog is the origin behind every cache: a product catalogue in
// Postgres or SQLite, with its schema, seed and queries.
package catalog

import (
	"strconv"
	"unsafe"
)

// The seeded ids.
const (
	SmallItems   = 10_000
	FirstLargeID = 100_001
	LargeItems   = 100
)

// Item is a product. A small one is a single row. A large one also has parts
// from four more tables, and takes about 250 KB in memory.
type Item struct {
	ID         int64  `db:"id"`
	Version    int64  `db:"version"`
	Name       string `db:"name"`
	PriceCents int64  `db:"price_cents"`

	Variants   []Variant
	Reviews    []Review
	Attributes []Attribute
	Discounts  []Discount

	queued queuedChange // zero unless the item waits in write-behind's queue
}

// Variant is one orderable form of an item.
type Variant struct {
	SKU    string `db:"sku" json:"sku"`
	Colour string `db:"colour" json:"colour"`
	Size   string `db:"size" json:"size"`
	Stock  int64  `db:"stock" json:"stock"`
}

// Review is generated text that gives a large item its bulk.
type Review struct {
	Stars int64  `db:"stars" json:"stars"`
	Title string `db:"title" json:"title"`
	Body  string `db:"body" json:"body"`
}

// Attribute and Discount are interfaces, so a cache cannot hand out bytes: it
// has to rebuild the object before its methods can run.
type (
	// Attribute is a labelled fact about an item.
	Attribute interface {
		String() string
		flat() tagged
	}
	// Discount lowers a price.
	Discount interface {
		Apply(cents int64) int64
		flat() tagged
	}
)

type (
	textAttribute   struct{ label, text string }
	numberAttribute struct {
		label  string
		number int64
	}
	percentOff int64
	centsOff   int64
)

func (a textAttribute) String() string { return a.label + ": " + a.text }
func (a numberAttribute) String() string {
	return a.label + ": " + strconv.FormatInt(a.number, 10)
}

func (d percentOff) Apply(cents int64) int64 { return cents - cents*int64(d)/100 }
func (d centsOff) Apply(cents int64) int64   { return max(cents-int64(d), 0) }

// FinalPriceCents is the price after every discount.
func (item *Item) FinalPriceCents() int64 {
	cents := item.PriceCents
	for _, discount := range item.Discounts {
		cents = discount.Apply(cents)
	}
	return cents
}

// Size estimates the bytes that the item takes in memory.
func (item *Item) Size() int {
	const boxed = 48 // an interface value and the struct behind it
	size := int(unsafe.Sizeof(*item)) + len(item.Name) + boxed*(len(item.Attributes)+len(item.Discounts))
	for _, v := range item.Variants {
		size += int(unsafe.Sizeof(v)) + len(v.SKU) + len(v.Colour) + len(v.Size)
	}
	for _, r := range item.Reviews {
		size += int(unsafe.Sizeof(r)) + len(r.Title) + len(r.Body)
	}
	for _, a := range item.Attributes {
		flat := a.flat()
		size += len(flat.Label) + len(flat.Text)
	}
	return size
}

// Key is the cache key of an id.
func Key(id int64) string { return strconv.FormatInt(id, 10) }

// Keys are those of count ids in a row.
func Keys(first int64, count int) []string {
	keys := make([]string, count)
	for i := range keys {
		keys[i] = Key(first + int64(i))
	}
	return keys
}

func defaultName(id int64) string { return "Item " + Key(id) }
