package catalog

import (
	"context"
	"database/sql/driver"
	"time"

	"modernc.org/sqlite"
)

// SQLite's own clock has only milliseconds, in which several writes fit.
func init() {
	sqlite.MustRegisterScalarFunction("now_us", 0, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
		return time.Now().UnixMicro(), nil
	})
}

// now is the database's clock in microseconds, without asking it.
func (c *Catalog) now() int64 { return time.Now().UnixMicro() + c.skew.Load() }

// compareClocks corrects the skew by as little as a fresh reading demands. So it
// stays zero while the clocks agree, however slow the query is.
func (c *Catalog) compareClocks(ctx context.Context) error {
	if !c.isPostgres() {
		return nil
	}
	before := time.Now().UnixMicro()
	theirs, err := untilDone(ctx, func(ctx context.Context) (micros int64, err error) {
		err = c.db.GetContext(ctx, &micros, `SELECT stampede.now_us()`)
		return micros, err
	})
	if err == nil {
		c.skew.Store(min(max(c.skew.Load(), theirs-time.Now().UnixMicro()), theirs-before))
	}
	return err
}
