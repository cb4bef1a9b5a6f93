package local

import (
	"context"
	"strconv"
	"sync"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
)

func set(m *Memory[int], key string, value int, size int64) {
	item := NewItem[int](key, size)
	item.Value = value
	m.Set(item)
}

// read returns zero for no item. It gives the item a shortcut, if the slot is free.
func read(m *Memory[int], key string) (value int) {
	if item := m.Get(key); item != nil {
		value = item.Value
	}
	return value
}

func TestAShortcutNeverOutlivesItsItem(t *testing.T) {
	m := New[int](1000) // Every key shares one shortcut.
	for name, change := range map[string]func() int{
		"Set":       func() int { set(m, "k", 2, 0); return 2 },
		"Delete":    func() int { m.Delete("k"); return 0 },
		"DeleteAll": func() int { m.DeleteAll(); return 0 },
	} {
		set(m, "k", 1, 0)
		testbed.Equal(t, "before "+name, read(m, "k"), 1)
		testbed.Equal(t, "another key", read(m, "other"), 0)
		want := change()
		testbed.Equal(t, "after "+name, read(m, "k"), want)
	}
}

func TestReadersCannotBringBackAReplacedItem(t *testing.T) {
	m := New[int](1 << 20)
	ctx, stop := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	reader.Go(func() {
		for ctx.Err() == nil {
			m.Get("k")
		}
	})
	for value := 1; value < 5000 && !t.Failed(); value++ {
		set(m, "k", value, 0)
		testbed.Equal(t, "the value", read(m, "k"), value)
	}
	stop()
	reader.Wait()
}

func TestUsageStaysWithinTheBound(t *testing.T) {
	const bound = 100_000
	m := New[int](bound)
	for i := range 100 {
		set(m, strconv.Itoa(i), 1, bound/11)
	}
	set(m, "too large", 1, 1<<40)
	testbed.Equal(t, "an item beyond the bound", read(m, "too large"), 0)
	if items, size, evictions := m.Usage(); items != 10 || size > bound || evictions != 91 {
		t.Fatalf("%d items of %d bytes in all, after %d evictions", items, size, evictions)
	}
}
