package traffic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/traffic/trace"
	"github.com/stampede/stampede/storage/catalog"
)

// Replay plays a log of real traffic over the catalogue. The log's most read key
// becomes the first item, and so on; nothing else of a key is ever sent.
type Replay struct {
	// Workload describes the replay, for each arm's plan.
	Workload run.Workload

	log   *trace.Log
	speed float64
	ranks []uint32 // by key
}

// NewReplay plays a log that has times, speed times as fast. It ends with the log,
// or after the workload's duration if that is not 0. What else the workload says
// of its requests is replaced by the log's own figures.
func NewReplay(ctx context.Context, log *trace.Log, speed float64, w run.Workload) (*Replay, error) {
	limit := w.Duration
	r := &Replay{log: log, speed: speed, ranks: make([]uint32, log.Keys())}
	// The last request is due before the end, even if the log's times are exact.
	whole := float64(log.Span+log.Tick)/speed + float64(time.Millisecond)
	if limit == 0 && whole > float64(run.MaxDuration) {
		return nil, fmt.Errorf("the replay would take %.1f hours, and the limit is %v hours: raise --speed or --rate, or play only its start with --duration",
			whole/float64(time.Hour), run.MaxDuration.Hours())
	}
	if w.Large && log.Keys() > catalog.LargeItems {
		return nil, fmt.Errorf("--large has %d items, and the log has %d keys", catalog.LargeItems, log.Keys())
	}
	length := time.Duration(min(whole, float64(run.MaxDuration))).Round(time.Millisecond)
	length = min(length, cmp.Or(limit, length))

	reads := make([]uint32, log.Keys())
	var requests, writes float64
	for source := r.newSource(); ctx.Err() == nil; requests++ {
		request, due, ok := source.next()
		if !ok || due >= length {
			break
		}
		if request.Write {
			writes++
		} else {
			reads[request.Key]++
		}
	}
	r.rank(reads)
	w.Replay, w.Rate, w.Duration, w.Keys, w.Writes = true, requests/length.Seconds(), length, log.Keys(), writes/requests
	if r.Workload = w; w.Rate > MaxRate {
		return nil, errors.New("the replay would send over a million requests a second: lower --speed")
	}
	return r, cmp.Or(ctx.Err(), log.Err())
}

func (r *Replay) rank(reads []uint32) {
	hottest := make([]trace.Key, len(reads))
	for key := range hottest {
		hottest[key] = trace.Key(key)
	}
	slices.SortFunc(hottest, func(a, b trace.Key) int { return cmp.Or(cmp.Compare(reads[b], reads[a]), cmp.Compare(a, b)) })
	for rank, key := range hottest {
		r.ranks[key] = uint32(rank)
	}
}

// Source returns the requests from the start, for one arm.
func (r *Replay) Source() Source { return r.newSource() }

func (r *Replay) newSource() *replaySource {
	s := &replaySource{Replay: r, cursor: r.log.Cursor(), scout: r.log.Cursor()}
	s.scouted, s.more = s.scout.Next()
	return s
}

// replaySource spreads the requests of each tick of the log's clock over that
// tick. Otherwise a log of whole seconds would be one burst a second.
type replaySource struct {
	*Replay
	cursor *trace.Cursor
	// scout runs ahead to count each tick's requests.
	scout        *trace.Cursor
	scouted      trace.Request
	more         bool
	inTick, sent int
	writes       int
}

func (s *replaySource) next() (request trace.Request, due time.Duration, ok bool) {
	if request, ok = s.cursor.Next(); !ok {
		return request, 0, false
	}
	if s.sent == s.inTick {
		for s.sent, s.inTick = 0, 0; s.more && s.scouted.At == request.At; s.inTick++ {
			s.scouted, s.more = s.scout.Next()
		}
	}
	at := float64(request.At) + float64(s.log.Tick)*float64(s.sent)/float64(max(s.inTick, 1))
	s.sent++
	return request, time.Duration(min(at/s.speed, float64(run.MaxDuration))), true
}

// Next implements Source.
func (s *replaySource) Next() (Request, bool) {
	logged, due, ok := s.next()
	request := Request{Due: due, ID: itemID(s.Workload, int(s.ranks[logged.Key]))}
	if logged.Write {
		s.writes++
		request.Kind, request.PriceCents = Write, 100+s.writes%9900
	}
	return request, ok
}
