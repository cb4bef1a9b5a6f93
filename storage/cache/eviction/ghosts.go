package eviction

import "math/bits"

// ghosts remembers the hashes of evicted keys. Each hash has one cell, and a newer
// ghost overwrites an older one there, so nothing ever needs to be cleaned up.
type ghosts struct {
	cells []cell // their number is a power of two
	// evictions counts those of each queue. It is the clock by which a ghost ages.
	evictions [2]uint32
}

type cell struct {
	hash uint32
	// stamp is twice the queue's count of evictions, plus the queue's name. It is zero in an empty cell.
	stamp uint32
}

type ghost struct {
	from queueName
	// age is how many others that queue has evicted since.
	age int
}

// cellsPerEntry is the least that the table has, so that few ghosts are overwritten while they matter.
const cellsPerEntry = 4

// add remembers an eviction from a policy that held so many entries.
func (g *ghosts) add(hash uint32, from queueName, entries int) {
	// The table also shrinks, as when many small values make way for a few large ones.
	if wanted := max(cellsPerEntry*entries, 256); len(g.cells) < wanted || len(g.cells) > 4*wanted {
		g.resize(1 << bits.Len(uint(wanted-1)))
	}
	g.evictions[from]++
	*g.cellOf(hash) = cell{hash, g.stamp(from)}
}

// take forgets the ghost that it finds.
func (g *ghosts) take(hash uint32) (_ ghost, found bool) {
	if g.cells == nil {
		return ghost{}, false
	}
	c := g.cellOf(hash)
	if c.stamp == 0 || c.hash != hash {
		return ghost{}, false
	}
	from := queueName(c.stamp & 1)
	age := (g.stamp(from) - c.stamp) >> 1 // This is right across an overflow too.
	*c = cell{}
	return ghost{from, int(age)}, true
}

func (g *ghosts) resize(cells int) {
	old := g.cells
	g.cells = make([]cell, cells)
	for _, c := range old {
		if c.stamp != 0 {
			*g.cellOf(c.hash) = c
		}
	}
}

func (g *ghosts) cellOf(hash uint32) *cell { return &g.cells[int(hash)&(len(g.cells)-1)] }

func (g *ghosts) stamp(from queueName) uint32 { return g.evictions[from]<<1 | uint32(from) }
