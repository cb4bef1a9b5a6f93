package eviction

import (
	"math/rand/v2"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
)

// memory is the least that an owner of a Policy does.
type memory struct {
	*Policy[int]
	held map[int]*Entry[int]
}

func newMemory(limit int64) memory {
	held := map[int]*Entry[int]{}
	return memory{New(limit, func(e *Entry[int]) { delete(held, e.Key) }), held}
}

func (m memory) set(key int, weight uint32) {
	old, e := m.held[key], &Entry[int]{Key: key, Weight: weight, Hash: uint32(rand.NewPCG(uint64(key), 0).Uint64())}
	if m.held[key] = e; old == nil {
		m.Add(e)
	} else {
		m.Replace(old, e)
	}
}

// read reads the keys from first up to end, and counts the hits.
func (m memory) read(first, end int) (hits int) {
	for key := first; key < end; key++ {
		if e := m.held[key]; e != nil {
			e.Read()
			hits++
		} else {
			m.set(key, 1)
		}
	}
	return hits
}

func TestAScanDoesNotPushOutWhatIsPopular(t *testing.T) {
	m := newMemory(100)
	m.read(0, 50)
	m.read(0, 50)
	m.read(1000, 5000)
	testbed.Equal(t, "hits after the scan", m.read(0, 50), 50)
}

func TestANewValueKeepsTheStandingOfItsKey(t *testing.T) {
	m := newMemory(100)
	m.read(0, 1)
	m.read(0, 1)
	m.set(0, 1)
	m.read(1000, 5000)
	testbed.Equal(t, "hits after the scan", m.read(0, 1), 1)
}

func TestWhatWasPopularMakesWayForWhatIs(t *testing.T) {
	m := newMemory(100)
	for range 20 {
		m.read(0, 90)
	}
	for range 5 {
		m.read(1000, 1090)
	}
	testbed.Equal(t, "hits of the new keys", m.read(1000, 1090), 90)
}

func TestAValueThatCannotFitEvictsNoOther(t *testing.T) {
	m := newMemory(100)
	m.read(0, 100)
	m.set(1000, 101)
	testbed.Equal(t, "it is held", m.held[1000] != nil, false)
	testbed.Equal(t, "hits", m.read(0, 100), 100)
}

func TestOneEvictionUsesUpOnlySoManyPasses(t *testing.T) {
	const entries = 5 * maxSpared
	m := newMemory(entries)
	m.read(0, entries)
	m.read(0, entries)
	m.set(entries, 1)
	testbed.Equal(t, "entries that were moved on", m.main.length, maxSpared)
	testbed.Equal(t, "entries", m.Len(), entries)
}

func TestGhostsTakeLessRoomWhenEntriesBecomeFew(t *testing.T) {
	m := newMemory(10_000)
	m.read(0, 20_000)
	for key := range 10 {
		m.set(-1-key, 2000)
	}
	testbed.Equal(t, "the table has shrunk", len(m.ghosts.cells) <= 1024, true)
}

func TestTheAccountsHoldUnderAnyMixOfCalls(t *testing.T) {
	const limit = 1000
	m, random := newMemory(limit), rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		switch key := random.IntN(300); random.IntN(4) {
		case 0:
			m.set(key, 1+random.Uint32N(1+random.Uint32N(limit/5)))
		case 1:
			if e := m.held[key]; e != nil {
				m.Remove(e)
				delete(m.held, key)
			}
		default:
			m.read(key, key+1)
		}
		var weight int64
		for _, e := range m.held {
			weight += int64(e.Weight)
		}
		if weight > limit || weight != m.Weight() || len(m.held) != m.Len() {
			t.Fatalf("%d entries of weight %d are held, and the policy counts %d of weight %d", len(m.held), weight, m.Len(), m.Weight())
		}
	}
}
