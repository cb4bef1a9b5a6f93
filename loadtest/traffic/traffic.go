// Package traffic decides what an arm sends, and when. It knows nothing of
// HTTP: a target turns each Request into a call.
package traffic

import (
	"errors"
	"fmt"
	"time"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/catalog"
)

// Kind is what a request does to its item.
type Kind int

// A Write goes through the cache under test, and an OutsideWrite straight to the database.
const (
	Read Kind = iota
	Write
	OutsideWrite
)

// Request is one operation on one item of the catalogue.
type Request struct {
	// Due is when to send it, counted from the start of the arm. A closed loop ignores it.
	Due        time.Duration
	Kind       Kind
	ID         int64
	PriceCents int // the price that a write sets
}

// Source yields an arm's requests in the order in which they are due. Only one
// goroutine calls Next. The arm ends at its duration even if there are more.
type Source interface {
	Next() (request Request, ok bool)
}

// MaxRate is the most requests a second that a workload may ask for.
const MaxRate = 1_000_000

// MaxKeys is the most items that requests are drawn from. A log may have more.
const MaxKeys = 1_000_000

// Check names the first value of the workload that is out of range.
func Check(w run.Workload) error {
	items, size := MaxKeys, "small"
	if w.Large {
		items, size = catalog.LargeItems, "large"
	}
	switch {
	case w.Clients == 0 && !(w.Rate > 0 && w.Rate <= MaxRate):
		return fmt.Errorf("--rate must be above 0 and at most %d a second, not %v", MaxRate, w.Rate)
	case !w.Replay && (w.Keys < 1 || w.Keys > items):
		return fmt.Errorf("--keys must be between 1 and %d, the number of %s items, not %d", items, size, w.Keys)
	case w.Writes > 0 && w.OutsideWrites > 0 && w.Writes+w.OutsideWrites > 1:
		return errors.New("--writes and --outside-writes must add up to at most 100%")
	}
	return w.CheckRanges()
}

// FirstID is the id of the workload's most popular item.
func FirstID(w run.Workload) int64 { return itemID(w, 0) }

// itemID finds an item by its rank in popularity, from 0.
func itemID(w run.Workload, rank int) int64 {
	if w.Large {
		return catalog.FirstLargeID + int64(rank)
	}
	return catalog.SmallID(rank)
}
