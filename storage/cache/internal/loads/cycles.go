package loads

import (
	"fmt"
	"slices"
	"sync"
)

// node is one key of one cache.
type node struct {
	origin *Origin
	key    string
}

// graph records which loads in this process are waiting for which keys. A cycle
// that passes through another process is not seen, and ends at the timeout.
type graph struct {
	mu      sync.Mutex
	wants   map[*load][]node
	loaders map[node][]*load // only those that want something
}

// waits is shared by all caches, because a load may read from any of them.
var waits = graph{wants: map[*load][]node{}, loaders: map[node][]*load{}}

// add records that l waits for wanted, unless that would close a cycle. A circle
// that passes through a batch is none: the batch only needs one of its own keys,
// which must then be loaded apart from it.
func (g *graph) add(l *load, wanted node) (apart bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.wants[l]) == 0 {
		for _, key := range l.keys {
			g.loaders[node{l.origin, key}] = append(g.loaders[node{l.origin, key}], l)
		}
	}
	g.wants[l] = append(g.wants[l], wanted)

	apart = g.leadsTo(l, wanted, map[*load]bool{}, true)
	if apart && g.leadsTo(l, wanted, map[*load]bool{}, false) {
		g.drop(l, wanted)
		return false, fmt.Errorf("%w: %q", ErrCycle, wanted.key)
	}
	return apart, nil
}

// leadsTo reports whether a load of from is target, or is waiting for it.
func (g *graph) leadsTo(target *load, from node, visited map[*load]bool, throughBatches bool) bool {
	for _, l := range g.loaders[from] {
		if visited[l] || (len(l.keys) > 1 && !throughBatches) {
			continue
		}
		visited[l] = true
		if l == target || slices.ContainsFunc(g.wants[l], func(next node) bool { return g.leadsTo(target, next, visited, throughBatches) }) {
			return true
		}
	}
	return false
}

func (g *graph) remove(l *load, wanted node) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.drop(l, wanted)
}

func (g *graph) drop(l *load, wanted node) {
	if deleteOne(g.wants, l, wanted); len(g.wants[l]) == 0 {
		for _, key := range l.keys {
			deleteOne(g.loaders, node{l.origin, key}, l)
		}
	}
}

// deleteOne removes one occurrence of value from the list under key.
func deleteOne[K, V comparable](lists map[K][]V, key K, value V) {
	i := slices.Index(lists[key], value)
	if lists[key] = slices.Delete(lists[key], i, i+1); len(lists[key]) == 0 {
		delete(lists, key)
	}
}
