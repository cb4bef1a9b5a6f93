package cache

import (
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// The clock stands still here, so only a drop can end a shortcut.
func TestShortcutsAgreeWithTheMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const room = 8 * copyOverhead // keys are evicted, and share places
		l := newLocal(newCore(Memory, Config[int]{Options: Options{MaxMemory: room}, Weigh: func(int) int { return 0 }}))
		key := func(t *rapid.T) string { return strconv.Itoa(rapid.IntRange(0, 15).Draw(t, "key")) }
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) {
				held := l.newCopy(key(t), &entry[int]{}, time.Hour)
				l.copies.Set(held.key, held)
				l.copies.CleanUp()
				l.get(held.key, 0)
			},
			"forget":     func(t *rapid.T) { l.forget(key(t)) },
			"forget all": func(*rapid.T) { l.forgetAll() },
			"": func(t *rapid.T) {
				for i := range l.shortcuts.places {
					if held := l.shortcuts.places[i].Load(); held != nil {
						if stored, _ := l.copies.GetEntryQuietly(held.key); stored.Value != held {
							t.Fatalf("a shortcut leads to a copy of %s that left the map", held.key)
						}
					}
				}
			},
		})
	})
}
