package cache_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// wantUsable needs scripts, streams and plain commands to get through.
func wantUsable(t *testing.T, mode cache.Mode, url string) {
	r := newRig(t, newServers(t, mode, url), cache.Coherent)
	writesAreShared(t, r)
}

func wantRefused(t *testing.T, mode cache.Mode, url string) {
	t.Helper()
	err := open(t, cache.Connection{URL: url, Mode: mode}).Get(t.Context(), "k").Err()
	if err == nil || strings.Contains(err.Error(), "redis: nil") || strings.Contains(err.Error(), "hunter") {
		t.Fatalf("%s gave the error %v", url, err)
	}
}

func TestPasswords(t *testing.T) {
	t.Parallel()
	server := startRedis(t, `requirepass "p@ss/word"`, "user app on >secret ~* +@all")
	for _, mode := range []cache.Mode{cache.Standalone, cache.Ring} {
		wantUsable(t, mode, "redis://:p%40ss%2Fword@"+server.Addr+"?")
		wantUsable(t, mode, "app:secret@"+server.Addr+"?")
		wantRefused(t, mode, "redis://:hunter@"+server.Addr)
	}
	watcher := watch(t, server, `sentinel auth-pass main "p@ss/word"`, "requirepass other")
	wantUsable(t, cache.Sentinel, "redis://:other@"+watcher.Addr+"?master_name=main&password=p%40ss%2Fword&")
	wantRefused(t, cache.Sentinel, "redis://:other@"+watcher.Addr+"?master_name=main&password=hunter")

	nodes := cluster(t)
	nodes.tell(t, "config", "set", "requirepass", "secret")
	wantUsable(t, cache.Cluster, "redis://:secret@"+nodes.url)
	wantRefused(t, cache.Cluster, "redis://:hunter@"+nodes.url)
}

var trustOnce sync.Once

func TestTLS(t *testing.T) {
	t.Parallel()
	// httptest has a certificate for 127.0.0.1, which this process alone will trust.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	trustOnce.Do(func() {
		roots := x509.NewCertPool()
		roots.AddCert(lender.Certificate())
		x509.SetFallbackRoots(roots)
	})
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	testbed.Must(t, err)
	file := filepath.Join(t.TempDir(), "server.pem")
	testbed.Must(t, os.WriteFile(file, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	file = strconv.Quote(file)
	secure := []string{
		"port 0", "tls-port $PORT", "tls-auth-clients no", "tls-replication yes", "tls-cluster yes",
		"tls-cert-file " + file, "tls-key-file " + file, "tls-ca-cert-file " + file,
	}
	server, node := startRedis(t, secure...), startNode(t, nil, append(secure, "cluster-announce-ip 127.0.0.1")...)
	admin := open(t, cache.Connection{URL: "rediss://" + node.Addr + "?" + patient})
	testbed.Must(t, admin.ClusterAddSlotsRange(t.Context(), 0, clusterSlots-1).Err())
	testbed.Eventually(t, "the Cluster is ready", func() bool { return admin.Exists(t.Context(), "k").Err() == nil })

	for mode, address := range map[cache.Mode]string{
		cache.Standalone: server.Addr + "?", cache.Ring: server.Addr + "?", cache.Cluster: node.Addr + "?",
		cache.Sentinel: watch(t, server, secure...).Addr + "?master_name=main&",
	} {
		wantUsable(t, mode, "rediss://"+address)
		wantRefused(t, mode, "redis://"+address)
		wantRefused(t, mode, "rediss://"+strings.Replace(address, "127.0.0.1", "localhost", 1)) // not the certificate's name
	}
}

// Open does not connect, so none of these hosts is dialled.
func TestBadURLsAreRefusedWithoutTheirPassword(t *testing.T) {
	for _, mode := range []cache.Mode{cache.Standalone, cache.Cluster, cache.Sentinel, cache.Ring} {
		for _, url := range []string{
			"", "redis://:hunter@", "http://:hunter@localhost", "redis://:hunter@localhost:port",
			"redis://:hunter%zz@localhost", "redis://:hunter@localhost:1,localhost:2",
			"redis://:1/hunter@localhost", "redis://:1#hunter@localhost", "redis://:1?hunter=x@localhost",
			"redis://:a@localhost/hunter@localhost", "redis://:a@localhost#hunter@localhost",
			"redis://:hunter@localhost?unknown=1", "redis://:hunter@localhost?read_only=true",
		} {
			client, err := cache.Connection{URL: url, Mode: mode}.Open()
			if err == nil {
				_ = client.Close()
			}
			if err == nil || strings.Contains(err.Error(), "hunter") {
				t.Errorf("%s, %q: got the error %v", mode, url, err)
			}
		}
	}
	for mode, hint := range map[cache.Mode]string{cache.Sentinel: "master_name", "mesh": "choose from"} {
		if _, err := (cache.Connection{URL: "localhost", Mode: mode}).Open(); err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("%s: got the error %v, want %q", mode, err, hint)
		}
	}
}
