package live

import (
	"net/url"
	"time"
)

// preset is a story that one button tells: it fills in the form, and starts a run.
type preset struct {
	ID, Name, Story string
	// changes are the form's fields that differ from the first article's setup.
	changes string
	// SQLChangeAfter, if set, is when the page presses "Change it in SQL".
	SQLChangeAfter time.Duration
}

var presets = []preset{
	{ID: "stampede", Name: "The stampede",
		Story: "One popular item expires every few seconds. On the left every reader then loads it for itself; on the right a few refresh it early."},
	{ID: "collapse", Name: "The collapse", changes: "right=coherent&rate=200&db_capacity=16",
		Story: "The database serves 16 loads at full speed. On the left the loads slow each other until none ends in time, and after 10 s the errors arrive."},
	{ID: "old-price", Name: "The old price", changes: "left=leased&right=coherent&rate=50&ttl=20", SQLChangeAfter: 4 * time.Second,
		Story: "After 4 s the price is changed in SQL. The left cache serves the old one until its TTL of 20 s ends; the right one follows the database."},
}

// Form holds every field, so that a preset also undoes what was changed before it.
func (p preset) Form() (string, error) {
	changes, err := url.ParseQuery(p.changes)
	if err != nil {
		return "", err
	}
	s, err := articleSetup().with(changes)
	return s.form().Encode(), err
}
