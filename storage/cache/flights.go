package cache

import (
	"context"

	"github.com/stampede/stampede/storage/cache/internal/flight"
	"github.com/stampede/stampede/storage/cache/internal/loads"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

// fetch is the work of producing an answer that several readers may wait for.
type fetch[V any] = flight.Flight[answer[V]]

type fetchFunc[V any] func(ctx context.Context, f *fetch[V]) answer[V]

// flights lets the readers of one key share one fetch.
type flights[V any] struct{ *flight.Group[answer[V]] }

func newFlights[V any](tasks *tasks.Group) flights[V] {
	return flights[V]{flight.NewGroup[answer[V]](tasks)}
}

// start returns the fetch for key, and whether this call began it.
func (g flights[V]) start(ctx context.Context, key string, run fetchFunc[V]) (f *fetch[V], began bool) {
	f, began = g.Start(ctx, key, func(ctx context.Context, f *fetch[V]) (answer[V], error) { return run(ctx, f), nil })
	if !began {
		loads.Pass(ctx) // This reader will load nothing itself.
	}
	return f, began
}

// do joins the fetch for key, or begins it, and waits for its answer.
func (g flights[V]) do(ctx context.Context, key string, run fetchFunc[V]) answer[V] {
	f, began := g.start(ctx, key, run)
	if began {
		return await(ctx, f)
	}
	return await(ctx, f).joined()
}

func await[V any](ctx context.Context, f *fetch[V]) answer[V] {
	a, err := f.Wait(ctx)
	if err != nil {
		return failed[V](err)
	}
	return a
}

// detached runs a fetch that nobody shares, but that goes on if its reader
// leaves. Otherwise clients that give up early would never fill the cache.
func (c *core[V]) detached(ctx context.Context, run func(context.Context) answer[V]) answer[V] {
	return newFlights[V](c.tasks).do(ctx, "", func(ctx context.Context, _ *fetch[V]) answer[V] { return run(ctx) })
}
