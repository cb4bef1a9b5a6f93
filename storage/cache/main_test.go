//go:debug x509usefallbackroots=1

package cache_test

import (
	"flag"
	"log"
	"log/slog"
	"testing"

	"github.com/redis/go-redis/v9/logging"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for servers, so more of them than cores can run at once.
	if err := flag.Set("test.parallel", "16"); err != nil {
		log.Fatal(err)
	}
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the faults are on purpose
	logging.Disable()
	flag.Parse()
	if flag.Lookup("test.fuzz").Value.String() != "" {
		m.Run() // the fuzzer leaves a goroutine of its own
		return
	}
	// After an outage go-redis probes once a second, and notices Close only then.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"))
}
