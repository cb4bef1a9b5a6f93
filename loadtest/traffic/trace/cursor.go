package trace

import (
	"container/heap"
	"encoding/binary"
	"time"
)

// batchLength is how many requests are read from a run, or merged, at a time.
const batchLength = 2048

// Cursor is a position in a Log, for a reader that cannot use Log.Requests. It
// merges the spool's runs.
type Cursor struct {
	log    *Log
	runs   runHeap
	merged int64
	batch  []Request
	unread []Request // of batch
}

// Cursor returns a position before the first request.
func (l *Log) Cursor() *Cursor {
	c := &Cursor{log: l, batch: make([]Request, batchLength)}
	for i, r := range l.spool.runs {
		c.runs = append(c.runs, &runReader{run: r, order: i, head: r.first})
	}
	heap.Init(&c.runs)
	return c
}

// Next returns false at the end, or after the failure that Log.Err reports.
func (c *Cursor) Next() (request Request, ok bool) {
	if len(c.unread) == 0 {
		if c.unread = c.nextBatch(); len(c.unread) == 0 {
			return Request{}, false
		}
	}
	request, c.unread = c.unread[0], c.unread[1:]
	return request, true
}

func (c *Cursor) nextBatch() []Request {
	spool, n := c.log.spool, 0
	for n < len(c.batch) && len(c.runs) > 0 {
		earliest := c.runs[0]
		n += earliest.take(c.batch[n:], c.runs.secondHead(), spool.runs[0].fileBegan)
		if more, err := earliest.advance(spool.file); err != nil {
			spool.failure.CompareAndSwap(nil, new(scratchError(err)))
			return nil
		} else if more {
			heap.Fix(&c.runs, 0)
		} else {
			heap.Pop(&c.runs)
		}
	}
	for i := 0; c.log.rate > 0 && i < n; i++ {
		c.batch[i].At = time.Duration(float64(c.merged+int64(i)) / c.log.rate * float64(time.Second))
	}
	c.merged += int64(n)
	return c.batch[:n]
}

// runReader is what is left of a run.
type runReader struct {
	run
	order   int
	head    time.Duration // the time of its next request
	buffer  []byte
	records []byte // the unread part of buffer
}

// take decodes the buffered requests that are before limit, and at least one
// if there is any. Their times count from start.
func (r *runReader) take(into []Request, limit, start time.Duration) (n int) {
	records := r.records
	for ; n < len(into) && len(records) >= recordBytes; n, records = n+1, records[recordBytes:] {
		at, key := time.Duration(binary.LittleEndian.Uint64(records)), binary.LittleEndian.Uint32(records[8:])
		if at >= limit && at != r.head {
			break
		}
		into[n] = Request{At: at - start, Key: Key(key &^ writeBit), Write: key&writeBit != 0}
	}
	r.records = records
	return n
}

// advance refills the buffer if need be, and moves head to the next request.
func (r *runReader) advance(from *scratch) (more bool, err error) {
	if len(r.records) == 0 {
		size := min(r.to-r.from, batchLength*recordBytes)
		if size == 0 {
			return false, nil
		}
		if r.buffer == nil {
			r.buffer = make([]byte, size)
		}
		r.records = r.buffer[:size]
		if _, err := from.file.ReadAt(r.records, r.from); err != nil {
			return false, err
		}
		r.from += size
	}
	r.head = time.Duration(binary.LittleEndian.Uint64(r.records))
	return true, nil
}

// runHeap has on top the run whose request comes next.
type runHeap []*runReader

// secondHead is the earliest time in all runs but the top one.
func (h runHeap) secondHead() time.Duration {
	head := latest
	for _, child := range h[1:min(len(h), 3)] {
		head = min(head, child.head)
	}
	return head
}

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)   { *h = append(*h, r.(*runReader)) }

func (h runHeap) Less(i, j int) bool {
	return h[i].head < h[j].head || h[i].head == h[j].head && h[i].order < h[j].order
}

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
