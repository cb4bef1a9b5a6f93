package cli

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
