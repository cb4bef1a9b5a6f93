package cli

import (
	"context"

	"github.com/stampede/stampede/internal/folder"
	"github.com/stampede/stampede/storage"
)

// backendFlags converts to storage.Addresses.
type backendFlags struct {
	Redis     string `placeholder:"URL" env:"STAMPEDE_REDIS" help:"Redis to use instead of the embedded one."`
	RedisMode string `default:"standalone" enum:"standalone,cluster,sentinel,ring" env:"STAMPEDE_REDIS_MODE" help:"One of ${enum}."`
	Postgres  string `placeholder:"URL" env:"STAMPEDE_POSTGRES" help:"Postgres to use instead of the embedded database."`
	Gutter    string `placeholder:"URL" env:"STAMPEDE_GUTTER" help:"A spare Redis for use while the main one fails."`

	// These let the instances of a fleet share their parent's embedded backends.
	EmbeddedRedis    string `hidden:"" env:"STAMPEDE_EMBEDDED_REDIS"`
	EmbeddedDatabase string `hidden:"" env:"STAMPEDE_EMBEDDED_DATABASE"`
}

// open opens the backends, and clears away what killed runs have left.
func (f backendFlags) open(ctx context.Context) (*storage.Backends, error) {
	folder.Sweep()
	backends, err := storage.Open(ctx, storage.Addresses(f))
	if err == nil {
		backends.SweepLeftovers(ctx)
	}
	return backends, err
}
