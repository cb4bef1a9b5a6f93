package writelog

import (
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache/internal/link"
	"github.com/stampede/stampede/storage/cache/internal/tasks"
)

type noMemory struct{}

func (noMemory) Forget(string) {}
func (noMemory) ForgetAll()    {}

func TestALoadThatBeginsWhileTheServerSettlesIsOutdated(t *testing.T) {
	server, background := testbed.Redis(t), tasks.NewGroup()
	client := redis.NewClient(&redis.Options{Addr: server.Addr})
	defer client.Close()
	shared := link.Open(client, time.Hour)
	defer shared.Close()
	l := Start(Config{Link: shared, Prefix: "p", Lease: time.Hour, Keep: time.Hour, Memory: noMemory{}, Tasks: background})
	defer l.Leave(t.Context())
	defer background.Stop()

	testbed.Must(t, l.Renew(t.Context()))
	testbed.Equal(t, "outdated on a settled server", l.Outdated(l.Stamp().Position, nil), false)
	testbed.Must(t, server.Restart(t.Context()))
	testbed.Eventually(t, "the server is settling", func() bool { return errors.Is(l.Renew(t.Context()), ErrSettling) })
	testbed.Equal(t, "outdated on a settling server", l.Outdated(l.Stamp().Position, nil), true)
}
