package cache

import (
	"context"
	"time"
)

// Source is the origin behind a cache. Only Load is required.
type Source[V any] struct {
	// Load reads one value, or returns an error that wraps ErrNotFound. It must
	// see every write that has committed, so it must not read a lagging replica.
	// Its result is shared, so its context has none of the reader's values: see
	// Config.LoadContext. It may read from caches, this one too, with that context.
	Load func(ctx context.Context, key string) (V, error)
	// LoadMany reads up to 1,000 values in one query, for GetMany and Warm. A key
	// that it leaves out is absent. The rules for Load apply.
	LoadMany func(ctx context.Context, keys []string) (map[string]V, error)
	// Save commits value and returns what is now stored. Put needs it.
	Save func(ctx context.Context, key string, value V) (V, error)
	// Delete removes key, and succeeds if it was absent.
	Delete func(ctx context.Context, key string) error

	// Merge tells WriteBehind what Save would store, where that depends on the
	// current value: a version number, a partial update. It must not modify
	// current. Without it the value is stored as given.
	Merge func(current V, exists bool, value V) V
	// Tombstone lets a delete carry something, such as a version number, through
	// WriteBehind's queue. It is given the key's queued value, or the zero V. Its
	// result is the delete's Write.Value, and current for a Merge that follows.
	Tombstone func(key string, queued V) V
	// SaveBatch commits WriteBehind's merged writes, all or none. Without it
	// they go through Save and Delete one by one.
	SaveBatch func(ctx context.Context, writes []Write[V]) error
}

// Write is one accepted write on its way to the origin.
type Write[V any] struct {
	Key     string
	Value   V
	Deleted bool
	// Accepted rises with each write to a key. A batch can arrive twice or
	// late; an origin that stores Accepted can ignore those.
	Accepted time.Time
}

// Refusal is a write that WriteBehind accepted but can never save. The earlier
// writes that it replaced in the queue have not been saved either.
type Refusal[V any] struct {
	Write[V]
	// Err wraps ErrRefused or ErrUnreadable.
	Err error
	// Encoded takes the place of Value if Err wraps ErrUnreadable. It is what the
	// Codec of the build that accepted the write made of it.
	Encoded []byte
}
