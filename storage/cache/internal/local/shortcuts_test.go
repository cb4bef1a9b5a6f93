package local

import (
	"strconv"
	"testing"
)

func TestAnEvictionClosesTheShortcutsForAWhile(t *testing.T) {
	m := New[string](1 << 20)
	m.Set(NewItem[string]("hot", 0))
	// Only a read that takes the shortcut can find this decoy.
	takesShortcut := func() bool {
		decoy := NewItem[string]("hot", 0)
		m.slot("hot").Store(&decoy.header)
		return m.Get("hot") == decoy
	}
	if !takesShortcut() {
		t.Error("the shortcuts are closed although everything fits")
	}
	for i := range 20 {
		m.Set(NewItem[string](strconv.Itoa(i), 100<<10))
	}
	for range closedSamples {
		if takesShortcut() {
			t.Fatal("a read soon after an eviction was hidden from the policy")
		}
		m.Sample("hot")
	}
	if !takesShortcut() {
		t.Error("the shortcuts stay closed although the evictions have ended")
	}
}
