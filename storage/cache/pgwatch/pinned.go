package pgwatch

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"time"

	"github.com/stampede/stampede/storage/cache"
)

const (
	// pinnedIdle is how long a connection is kept for the next Read.
	pinnedIdle = 3 * time.Second
	// readTimeout is how long a Read may hold up the others. After that the
	// connection is given up, since it may lead to a server that is gone.
	readTimeout = 5 * time.Second
)

// pins holds a *pin for each *sql.DB whose feeds are being read.
var pins sync.Map

// pin keeps a connection out of the pool, for one Read at a time.
type pin struct {
	db   *sql.DB
	turn chan struct{} // a semaphore that guards the fields below
	conn *sql.Conn     // nil while none is kept
	idle *time.Timer
}

type readFunc func(context.Context, *sql.Conn) (cache.Changes, error)

type readResult struct {
	changes cache.Changes
	err     error
}

// onPinned runs read on db's pinned connection. When ctx ends it returns, but
// lets read finish: cancelling a query would cost everyone the connection.
func onPinned(ctx context.Context, db *sql.DB, read readFunc) (cache.Changes, error) {
	stored, _ := pins.LoadOrStore(db, &pin{db: db, turn: make(chan struct{}, 1)})
	p := stored.(*pin)
	select {
	case p.turn <- struct{}{}:
	case <-ctx.Done():
		return cache.Changes{}, ctx.Err()
	}
	done := make(chan readResult, 1)
	go p.run(read, done)
	select {
	case result := <-done:
		return result.changes, result.err
	case <-ctx.Done():
		return cache.Changes{}, ctx.Err()
	}
}

// run ends the turn when read returns or its time is up, whichever is first. It
// keeps its own time, because lib/pq ignores a context while the server is frozen.
func (p *pin) run(read readFunc, done chan<- readResult) {
	conn := p.conn
	p.conn = nil
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	stopTimeout := context.AfterFunc(ctx, func() {
		p.endTurn()
		done <- readResult{err: fmt.Errorf("no answer from Postgres in %v: %w", readTimeout, ctx.Err())}
	})

	var result readResult
	if conn == nil {
		conn, result.err = p.db.Conn(ctx)
	}
	if result.err == nil {
		result.changes, result.err = read(ctx, conn)
	}
	inTime := stopTimeout()
	// The pool's only connection is never kept, or no load could run.
	if inTime && result.err == nil && p.db.Stats().MaxOpenConnections != 1 {
		p.conn = conn
	} else {
		giveBack(conn)
	}
	if inTime {
		p.endTurn()
		done <- result
	}
}

func (p *pin) endTurn() {
	if p.idle == nil {
		p.idle = time.AfterFunc(pinnedIdle, p.release)
	}
	p.idle.Reset(pinnedIdle)
	<-p.turn
}

func (p *pin) release() {
	select {
	case p.turn <- struct{}{}:
		pins.CompareAndDelete(p.db, p)
		giveBack(p.conn)
		p.conn = nil
		<-p.turn
	default: // a Read is under way, and will set the timer again
	}
}

func giveBack(conn *sql.Conn) {
	if conn != nil {
		_ = conn.Close() // it fails only if the connection broke and is gone already
	}
}
