package sizing

import "github.com/stampede/stampede/loadtest/traffic/trace"

// lru is an exact least-recently-used cache of keys. Keys are small numbers, so
// its ring is an array, which makes a pass several times quicker than with a map.
type lru struct {
	room int
	// older and newer link the places of the ring. Key k has place firstKey + k.
	older, newer []trace.Key
}

const (
	notHeld  = 0 // in newer, for a key that is not in the ring
	head     = 1 // newer than the newest key, and older than the oldest
	firstKey = 2
)

func newLRU(entries, keys int) *lru {
	c := &lru{room: entries, older: make([]trace.Key, firstKey+keys), newer: make([]trace.Key, firstKey+keys)}
	c.older[head], c.newer[head] = head, head
	return c
}

// read reports a hit, and stores the key after a miss.
func (c *lru) read(key trace.Key) (hit bool) {
	if hit = c.drop(key); c.room == 0 {
		c.drop(c.newer[head] - firstKey)
	}
	place, newest := firstKey+key, c.older[head]
	c.older[place], c.newer[place] = newest, head
	c.newer[newest], c.older[head] = place, place
	c.room--
	return hit
}

func (c *lru) drop(key trace.Key) (held bool) {
	older, newer := c.older[firstKey+key], c.newer[firstKey+key]
	if newer == notHeld {
		return false
	}
	c.newer[older], c.older[newer], c.newer[firstKey+key] = newer, older, notHeld
	c.room++
	return true
}
