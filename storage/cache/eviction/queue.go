package eviction

type queueName uint32

const (
	trialQueue queueName = iota
	mainQueue
)

// queue links entries in the order in which they joined it. The links are in the
// entries, so that joining and leaving allocate nothing.
type queue[K comparable] struct {
	front, back *Entry[K]
	length      int
	weight      int64
}

func (q *queue[K]) push(e *Entry[K]) {
	if q.back == nil {
		q.front = e
	} else {
		q.back.next = e
	}
	e.queue, e.previous, q.back = q, q.back, e
	q.length++
	q.weight += int64(e.Weight)
}

func (q *queue[K]) remove(e *Entry[K]) {
	if e.previous == nil {
		q.front = e.next
	} else {
		e.previous.next = e.next
	}
	if e.next == nil {
		q.back = e.previous
	} else {
		e.next.previous = e.previous
	}
	e.queue, e.previous, e.next = nil, nil, nil
	q.length--
	q.weight -= int64(e.Weight)
}
