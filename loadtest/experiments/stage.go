package experiments

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// stage forces a race on the hot item, and writes down each step as it happens.
type stage struct {
	*rig
	// gated and free are two caches over the same keys. The gated one pauses after a database
	// call until the script lets it go on.
	gated, free *storage.ItemCache
	// observer is a third cache that cannot load, so reading it shows what is cached.
	observer      *storage.ItemCache
	reached, open chan struct{}

	timeline           run.Timeline
	inDatabase, cached float64
}

// empty stands for a price that the cache does not have.
const empty = -1

var errOnlyLooking = errors.New("only looking")

// race plays script from a price of 100 and an empty cache.
func (t *trial) race(ctx context.Context, name, title string, strategy cache.Strategy, script func(context.Context, *stage) error) error {
	s := &stage{rig: t.rig(strategy, time.Minute, 0), reached: make(chan struct{}), open: make(chan struct{})}
	s.timeline.Title = title
	source := s.config.Source
	stop := func(item *catalog.Item, err error) (*catalog.Item, error) {
		close(s.reached)
		<-s.open
		return item, err
	}
	err := steps(
		func() error { _, err := s.database.Save(ctx, hotItem, priced(hotItem, 100)); return err },
		func() (err error) { s.free, err = s.instance(); return err },
		func() (err error) {
			s.config.Source.Load = func(ctx context.Context, key string) (*catalog.Item, error) { return stop(source.Load(ctx, key)) }
			s.config.Source.Save = func(ctx context.Context, key string, item *catalog.Item) (*catalog.Item, error) {
				return stop(source.Save(ctx, key, item))
			}
			s.gated, err = s.instance()
			return err
		},
		func() (err error) {
			s.config.Source.Load = func(context.Context, string) (*catalog.Item, error) { return nil, errOnlyLooking }
			s.config.Timeout = 300 * time.Millisecond // it gives up waiting for a stalled reader's lease
			s.observer, err = s.instance()
			return err
		},
		func() error { return script(ctx, s) },
	)
	t.run.Values[name+"_database"], t.run.Values[name+"_cache"] = s.inDatabase, s.cached
	t.run.Timelines = append(t.run.Timelines, s.timeline)
	return err
}

// holdAtGate starts act, and returns once act has paused at the gate. Calling finish lets
// it go on, and waits for it to end.
func (s *stage) holdAtGate(act func() error) (finish func() error) {
	done := make(chan struct{})
	var err error
	go func() {
		defer close(done)
		err = act()
	}()
	select {
	case <-s.reached:
	case <-done:
	}
	return func() error {
		close(s.open)
		<-done
		return err
	}
}

func (s *stage) put(ctx context.Context, c *storage.ItemCache, cents int64) error {
	_, err := c.Put(ctx, hotItem, priced(hotItem, cents))
	return err
}

// step records what the database and the cache hold after an action that ended with outcome.
func (s *stage) step(ctx context.Context, actor, action string, outcome error) error {
	row, err := s.database.Load(ctx, hotItem)
	if err = errors.Join(outcome, err); err != nil {
		return err
	}
	s.inDatabase = float64(row.PriceCents)
	s.cached, err = price(ctx, s.observer)
	if errors.Is(err, errOnlyLooking) || errors.Is(err, cache.ErrWaitTimeout) {
		s.cached, err = empty, nil
	}
	s.timeline.Steps = append(s.timeline.Steps, run.Step{Actor: actor, Action: action, Database: priceText(s.inDatabase), Cache: priceText(s.cached)})
	return err
}

func priceText(cents float64) string {
	if cents == empty {
		return "empty"
	}
	return fmt.Sprint(cents)
}
