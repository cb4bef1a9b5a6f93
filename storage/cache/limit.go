package cache

import (
	"time"

	"github.com/stampede/stampede/storage/cache/internal/loads"
)

// Limit caps the loads that run at once, over all the caches that share it.
// Caches in front of one database should: it is their sum that it has to bear.
type Limit struct{ limit *loads.Limit }

// NewLimit returns a limit of so many loads, which must be at least one. One
// more waits up to wait for its turn, and then fails with [ErrOverloaded].
func NewLimit(concurrentLoads int, wait time.Duration) *Limit {
	return &Limit{loads.NewLimit(concurrentLoads, wait)}
}

// limit returns nil if the loads have no limit.
func (a AddOns) limit() *loads.Limit {
	switch {
	case a.SharedLimit != nil:
		return a.SharedLimit.limit
	case a.OriginLimit > 0:
		return loads.NewLimit(a.OriginLimit, max(a.OriginWait, 0))
	}
	return nil
}
