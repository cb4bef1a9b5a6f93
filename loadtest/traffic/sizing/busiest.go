package sizing

import (
	"math"
	"time"
)

// busiest finds the window of a given width that holds the most events. It counts
// them in slots, so its memory does not grow with their rate.
type busiest struct {
	width, slotWidth time.Duration
	slots            []slot // those inside the window, oldest first
	inside           int64

	most     int64
	mostFrom time.Duration
}

type slot struct {
	from   time.Duration
	events int64
}

// newBusiest takes the tick of the events' clock, or 0 if it is exact.
func newBusiest(width, tick time.Duration) *busiest {
	const slots = 1000
	return &busiest{width: width, slotWidth: max(width/slots, tick, 1)}
}

// add takes events in order of time.
func (b *busiest) add(at time.Duration) {
	if n := len(b.slots); n == 0 || at >= b.slots[n-1].from+b.slotWidth {
		for len(b.slots) > 0 && b.slots[0].from+b.width <= at {
			b.inside, b.slots = b.inside-b.slots[0].events, b.slots[1:]
		}
		b.slots = append(b.slots, slot{from: at})
	}
	b.slots[len(b.slots)-1].events++
	if b.inside++; b.inside > b.most {
		b.most, b.mostFrom = b.inside, b.slots[0].from
	}
}

func (b *busiest) peak() int64 { return spread(b.most, b.width, b.slotWidth) }

// spread corrects a count for a coarse clock. With whole seconds, a window of
// 200 ms takes in all the events of its second, and holds about a fifth of them.
func spread(events int64, width, tick time.Duration) int64 {
	tick = max(tick, 1)
	takenIn := max((width+tick-1)/tick, 1) * tick
	return int64(math.Ceil(float64(events) * float64(width) / float64(takenIn)))
}
