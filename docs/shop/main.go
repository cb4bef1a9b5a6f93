// Command shop is a small shop with several tenants, cached with coherent. The
// recipes in docs/recipes.md are taken from it.
//
//	DATABASE_URL=postgres://… REDIS_URL=redis://… go run ./docs/shop
package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	_ "github.com/lib/pq"

	"github.com/stampede/stampede/storage/cache"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	db, err := sql.Open("postgres", os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(maxLoads + 4) // The rest are for writes.
	redis, err := cache.Connect(os.Getenv("REDIS_URL"))
	if err != nil {
		return err
	}
	defer redis.Close()
	listener, err := net.Listen("tcp", cmp.Or(os.Getenv("LISTEN"), "127.0.0.1:3000"))
	if err != nil {
		return err
	}
	defer listener.Close()

	shop, err := Open(ctx, Postgres{db}, redis)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: shop.Routes(), ReadHeaderTimeout: 5 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	fmt.Println("http://" + listener.Addr().String())
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return errors.Join(err, server.Shutdown(ctx), shop.Close(ctx))
}
