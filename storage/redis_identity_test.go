package storage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"

	"github.com/stampede/stampede/internal/testbed"
)

// versionOf returns what a run would record of the server, or why it is refused.
func versionOf(t *testing.T, url string) string {
	b := &Backends{Addresses: Addresses{Redis: url}}
	defer b.Close()
	if err := b.openRedis(t.Context()); err != nil {
		return err.Error()
	}
	return b.Environment.Redis
}

func TestValkeyIsRecordedAsItself(t *testing.T) {
	for mode, want := range map[string]string{"standalone": "Valkey 8.0.1", "cluster": "add --redis-mode cluster"} {
		mock := miniredis.RunT(t)
		mock.Server().SetPreHook(func(peer *server.Peer, command string, _ ...string) bool {
			isInfo := strings.EqualFold(command, "info")
			if isInfo {
				peer.WriteBulk(fmt.Sprintf("# Server\r\nredis_version:7.2.4\r\nserver_name:valkey\r\nvalkey_version:8.0.1\r\nserver_mode:%s\r\n", mode))
			}
			return isInfo
		})
		testbed.Contains(t, versionOf(t, mock.Addr()), want)
	}
}

func TestAUserWithoutINFOStillLearnsTheVersion(t *testing.T) {
	address := testbed.Redis(t, "user shop on >word ~* &* +@all -info").Addr
	testbed.Equal(t, "the version", versionOf(t, "redis://shop:word@"+address), versionOf(t, address))
}
