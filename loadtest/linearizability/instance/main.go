// Command instance is one process of the fleet that the tests judge. It takes its
// settings as JSON, and answers RPC calls on its standard input until that ends.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"log/slog"
	"net/rpc"
	"os"
	"time"

	"github.com/stampede/stampede/loadtest/linearizability"
	"github.com/stampede/stampede/storage/cache"
)

type row = linearizability.Row

func main() {
	if err := serve(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func serve(settings string) error {
	var s linearizability.Settings
	if err := json.Unmarshal([]byte(settings), &s); err != nil {
		return err
	}
	origin, err := rpc.Dial("tcp", s.Origin)
	if err != nil {
		return err
	}
	client, err := cache.Connection{URL: s.Redis, Mode: s.Mode, Route: func(server string) string { return s.Routes[server] }}.Open()
	if err != nil {
		return err
	}
	instance := &Instance{origin: origin}
	instance.cache, err = cache.New(cache.Coherent, cache.Config[row]{
		Name:   "rows",
		TTL:    time.Hour, // No expiry hides a mistake.
		Redis:  client,
		Source: cache.Source[row]{Load: instance.load, LoadMany: instance.loadMany, Save: instance.save},
		Tags:   func(_ string, value row) []string { return []string{value.Tag} },
		Logger: slog.New(slog.DiscardHandler),
		// These are shorter than the defaults, so that more faults fit into a run.
		Options: cache.Options{ReadLease: 400 * time.Millisecond, LockTTL: 500 * time.Millisecond, Timeout: 2 * time.Second},
	})
	if err != nil {
		return err
	}
	if err := rpc.Register(instance); err != nil {
		return err
	}
	rpc.ServeConn(linearizability.Pipes{Reader: os.Stdin, WriteCloser: os.Stdout})
	return nil
}

// Instance offers a cache over RPC.
type Instance struct {
	cache  *cache.Cache[row]
	origin *rpc.Client
}

// Do makes one call of the cache.
func (i *Instance) Do(r linearizability.Request, reply *linearizability.Reply) error {
	ctx := context.Background()
	var err error
	switch r.Method {
	case linearizability.Get:
		var value row
		value, reply.Outcome, err = i.cache.Get(ctx, r.Keys[0])
		reply.Rows = map[string]row{r.Keys[0]: value}
	case linearizability.GetMany:
		reply.Rows, err = i.cache.GetMany(ctx, r.Keys)
	case linearizability.Put:
		_, err = i.cache.Put(ctx, r.Keys[0], row{Version: int64(r.Write)})
	case linearizability.Update:
		err = i.cache.Update(ctx, r.Keys, func(context.Context) error { return i.origin.Call("Origin.Commit", r, nil) })
	case linearizability.InvalidateMany:
		err = i.cache.InvalidateMany(ctx, r.Keys)
	case linearizability.InvalidateTag:
		err = i.cache.InvalidateTag(ctx, r.Tag)
	case linearizability.Clear:
		err = i.cache.Clear(ctx)
	}
	if err != nil {
		reply.Err, reply.Unconfirmed = err.Error(), errors.Is(err, cache.ErrUnconfirmed)
	}
	return nil
}

// AwaitRepair returns once the cache has made up for every unconfirmed write so far.
func (i *Instance) AwaitRepair(struct{}, *struct{}) error {
	for s := i.cache.Stats(); s.Owed > 0 || s.OwesEverything; s = i.cache.Stats() {
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

func (i *Instance) load(ctx context.Context, key string) (row, error) {
	rows, err := i.loadMany(ctx, []string{key})
	return rows[key], err
}

func (i *Instance) loadMany(_ context.Context, keys []string) (rows map[string]row, err error) {
	err = i.origin.Call("Origin.Load", keys, &rows)
	return rows, err
}

// save finds the number of the write in place of a version, which is the origin's to choose.
func (i *Instance) save(_ context.Context, key string, value row) (row, error) {
	var saved map[string]row
	err := i.origin.Call("Origin.Commit", linearizability.Request{Keys: []string{key}, Write: int(value.Version)}, &saved)
	return saved[key], err
}
