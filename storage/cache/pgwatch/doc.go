// Package pgwatch tells a cache what was committed in Postgres, whoever wrote
// it. It needs Postgres 14 or later, any database/sql driver, and no superuser.
//
//	products := pgwatch.Table{Name: "products", Key: "id"}
//	err := pgwatch.Install(ctx, db, products)
//	config.Changes = pgwatch.Follow(db, products)
//
// Triggers append the changed keys to a log in the writer's own transaction, so
// a change and its record become visible together. A follower remembers a
// snapshot, and asks for the rows of the transactions that have ended since.
// That leaves no gap when commits come out of order, and waits for no open
// transaction. The SQL is in the sql folder, a file for each part.
package pgwatch
