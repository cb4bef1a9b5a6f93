package local

import (
	"strconv"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
)

func TestAReadThroughAShortcutKeepsItsItemInMemory(t *testing.T) {
	const items = 100
	m := New[int](items << 20)
	set(m, "hot", 1, 1<<20)
	for i := range 20 * items {
		// The test lays the shortcut itself, so that no read goes the long way.
		hot, found := m.items.Load("hot")
		if !found {
			t.Fatalf("the hot item was evicted after %d others came", i)
		}
		m.slot("hot").Store(hot)
		testbed.Equal(t, "its value", read(m, "hot"), 1)
		set(m, strconv.Itoa(i), 1, 1<<20)
	}
}
