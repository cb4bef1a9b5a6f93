package sizing

import (
	"time"

	"github.com/stampede/stampede/loadtest/traffic/trace"
)

// timing returns nil for a log without times.
func (m model) timing() (*Timing, error) {
	if !m.log.Timed {
		return nil, nil
	}
	width := time.Minute
	if m.span() < 5*time.Minute {
		width = min(10*time.Second, m.span())
	}
	second, window := newBusiest(time.Second, m.log.Tick), newBusiest(width, m.log.Tick)
	for request := range m.log.Requests(m.ctx) {
		second.add(request.At)
		window.add(request.At)
	}

	var widest uint32
	var last trace.Request
	m.slide(m.LoadTime, func(read trace.Request, ofKey uint32, _ int) {
		if ofKey > widest {
			widest, last = ofKey, read
		}
	})
	names, err := m.log.Names([]trace.Key{last.Key})
	if err != nil {
		return nil, err
	}
	return &Timing{
		Start: m.log.Start, Span: seconds(m.log.Span), Rate: float64(m.log.Len()) / m.span().Seconds(), PeakRate: second.most,
		Busiest:  Window{After: seconds(window.mostFrom), Length: seconds(width), Requests: window.most},
		Stampede: Stampede{Reads: max(spread(int64(widest), m.LoadTime, m.log.Tick), 1), Key: names[0].Text, After: seconds(last.At)},
	}, nil
}

// slide moves a window over the reads. For each it tells visit how many reads of
// that key the window that ends there holds, and how many distinct keys. A second
// cursor trails behind and takes reads out again, so they need not be remembered.
func (m model) slide(width time.Duration, visit func(read trace.Request, ofKey uint32, keys int)) {
	reads, keys := make([]uint32, m.log.Keys()), 0
	trailing := m.log.Cursor()
	oldest, more := trailing.Next()
	for request := range m.log.Requests(m.ctx) {
		for ; more && oldest.At+max(width, 1) <= request.At; oldest, more = trailing.Next() {
			if !oldest.Write {
				if reads[oldest.Key]--; reads[oldest.Key] == 0 {
					keys--
				}
			}
		}
		if !request.Write {
			if reads[request.Key]++; reads[request.Key] == 1 {
				keys++
			}
			visit(request, reads[request.Key], keys)
		}
	}
}
