//go:build unix

package linearizability

import (
	"maps"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/stampede/stampede/internal/testbed"
)

var began = time.Now()

// now is the one clock of the history. All calls are timed in the test's process.
func now() int64 { return int64(time.Since(began)) }

// writeRecord is what is known of one write or invalidation. A time of zero means never.
type writeRecord struct {
	instance int
	// versions are those that its commit made.
	versions  map[string]int64
	committed int64
	// finished is when a Put or Update succeeded, or when its instance died.
	finished int64
	// invalidated is when an invalidation succeeded, or when an unconfirmed write was repaired.
	invalidated int64
}

// history is what happened in one round.
type history struct {
	mu     sync.Mutex
	reads  map[string][]porcupine.Operation
	writes []*writeRecord
}

func (h *history) addRead(rows map[string]Row, call, ret int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, row := range rows {
		h.reads[key] = append(h.reads[key], porcupine.Operation{Input: step{read, row.Version}, Call: call, Return: ret})
	}
}

// newWrite returns the number of a new record.
func (h *history) newWrite(instance int) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.writes = append(h.writes, &writeRecord{instance: instance})
	return len(h.writes) - 1
}

func (h *history) update(write int, change func(*writeRecord)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(h.writes[write])
}

// take returns the operations on each key. It forgets the reads, to bound the
// work of the next check, but keeps the writes, which give that check its state.
func (h *history) take() map[string][]porcupine.Operation {
	h.mu.Lock()
	defer h.mu.Unlock()
	byKey := h.reads
	h.reads = map[string][]porcupine.Operation{}
	for _, w := range h.writes {
		for key, version := range w.versions {
			byKey[key] = append(byKey[key], w.operations(version)...)
		}
	}
	return byKey
}

// operations begin at the commit rather than at the call. That allows no more,
// and spares porcupine the orders in which a version is read before it exists.
func (w *writeRecord) operations(version int64) []porcupine.Operation {
	if w.finished != 0 {
		// The commit of a writer that died may take effect after its death.
		return []porcupine.Operation{{Input: step{write, version}, Call: w.committed, Return: max(w.committed, w.finished)}}
	}
	steps := []porcupine.Operation{{Input: step{commit, version}, Call: w.committed, Return: w.committed}}
	if w.invalidated != 0 {
		steps = append(steps, porcupine.Operation{Input: step{invalidate, version}, Call: w.invalidated, Return: w.invalidated})
	}
	return steps
}

// firstViolation returns a key whose operations are not linearizable, or "".
func firstViolation(t *testing.T, byKey map[string][]porcupine.Operation) string {
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		switch porcupine.CheckOperationsTimeout(model, byKey[key], time.Minute) {
		case porcupine.Illegal:
			return key
		case porcupine.Unknown:
			t.Fatalf("porcupine came to no verdict on the %d operations of key %s", len(byKey[key]), key)
		}
	}
	return ""
}

// draw saves porcupine's picture of operations, in a file that outlives the test.
func draw(t *testing.T, operations []porcupine.Operation) (path string) {
	var busyUntil []int64 // for each line of the picture
	slices.SortFunc(operations, func(a, b porcupine.Operation) int { return int(a.Call - b.Call) })
	for i, op := range operations {
		line := slices.IndexFunc(busyUntil, func(until int64) bool { return until < op.Call })
		if line < 0 {
			line, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		operations[i].ClientId, busyUntil[line] = line, op.Return
	}
	file, err := os.CreateTemp("", "stampede-history-*.html")
	testbed.Must(t, err)
	defer file.Close()
	_, info := porcupine.CheckOperationsVerbose(model, operations, time.Minute)
	testbed.Must(t, porcupine.Visualize(model, info, file))
	return file.Name()
}
