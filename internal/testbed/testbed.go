// Package testbed gives tests their servers. It uses only throwaway ones: those
// of scripts/with-servers, and its own. It imports nothing of the lab and no
// database driver, so that the tests of storage/cache can use it.
package testbed

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/redisserver"
)

// missing skips the test, or fails it where nothing may be skipped.
func missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("STAMPEDE_TEST_ALL") != "" {
		t.Fatalf("%s is missing, and STAMPEDE_TEST_ALL is set", what)
	}
	t.Skipf("needs %s", what)
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	missing(t, name)
	return ""
}

// Redis starts a real server of the test's own, which it may flush, pause or kill.
func Redis(t testing.TB, config ...string) *redisserver.Server {
	t.Helper()
	Program(t, redisserver.Program)
	server, err := redisserver.Start(t.Context(), config...)
	Must(t, err)
	t.Cleanup(server.Close)
	return server
}

// Postgres returns the URL of an empty database of the test's own.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv("STAMPEDE_TEST_POSTGRES")
	if server == "" {
		missing(t, "Postgres from scripts/with-servers")
	}
	admin, err := sql.Open("postgres", server)
	Must(t, err)
	defer admin.Close()
	name := "test_" + strings.ToLower(rand.Text())
	_, err = admin.ExecContext(t.Context(), "CREATE DATABASE "+name)
	Must(t, err)
	address, err := url.Parse(server)
	Must(t, err)
	address.Path = name
	return address.String()
}

// Eventually waits for something that a server does in its own time. Its limit
// only ends a test that would hang.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
