package catalog

// A load test may ask for more small items than are seeded. Seeding them would
// slow every start, so in a private scope these extra items simply exist: a load
// runs the usual query, and where it finds no row answers with version 0. The
// first write makes the row, with version 1. The catalogue itself has none of them.
const (
	firstExtraID = 1_000_000_001
	// MaxSmallItems counts the seeded and the extra ones.
	MaxSmallItems = 100_000_000
)

// SmallID returns the id of a small item by its place among them all, from 0.
func SmallID(place int) int64 {
	if place < SmallItems {
		return int64(1 + place)
	}
	return int64(firstExtraID + place - SmallItems)
}

// SmallPlace is the inverse of SmallID.
func SmallPlace(id int64) int {
	if id < firstExtraID {
		return int(id - 1)
	}
	return int(id - firstExtraID + SmallItems)
}

// ExtraKeys are the keys of the extra items among the first count small ones.
func ExtraKeys(count int) []string { return Keys(firstExtraID, max(count-SmallItems, 0)) }

// unwritten returns the item that an id without a row stands for, or nil.
func (s Scope) unwritten(id int64) *Item {
	if s.name == "" || id < firstExtraID || id >= SmallID(MaxSmallItems) {
		return nil
	}
	return &Item{ID: id, Name: defaultName(id), PriceCents: 100 + id*37%9900}
}
