package testbed

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stampede/stampede/internal/redisserver"
)

// SQL opens a database until the test ends.
func SQL(t testing.TB, address string) *sql.DB {
	t.Helper()
	db, err := sql.Open("postgres", address)
	Must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Role makes a role with no rights, and returns its name and its URL for the same database.
func Role(t testing.TB, address string) (name, asRole string) {
	t.Helper()
	name = "role_" + strings.ToLower(rand.Text())
	_, err := SQL(t, address).ExecContext(t.Context(), "CREATE ROLE "+name+" LOGIN")
	Must(t, err)
	u, err := url.Parse(address)
	Must(t, err)
	u.User = url.User(name)
	return name, u.String()
}

// PgBouncer starts a pooler in transaction mode before a database, and returns
// the URL through it. It deals its connections in turn, so that whatever relies
// on a session fails soon.
func PgBouncer(t testing.TB, address string) string {
	t.Helper()
	program, dir := Program(t, "pgbouncer"), serverDir(t)
	u, err := url.Parse(address)
	Must(t, err)
	port, err := redisserver.FreePort()
	Must(t, err)
	config := filepath.Join(dir, "pgbouncer.ini")
	Must(t, os.WriteFile(config, fmt.Appendf(nil, `[databases]
* = host=%s port=%s user=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
`, u.Hostname(), u.Port(), u.User.Username(), port), 0o644))
	cmd := unprivileged(program, config)
	Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	u.Host = net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
	db := SQL(t, u.String())
	Eventually(t, "PgBouncer answers", func() bool { return db.PingContext(t.Context()) == nil })
	return u.String()
}

// PostgresServer is a server of the test's own, which it may crash or replace.
type PostgresServer struct {
	URL string

	t    testing.TB
	dir  string
	port int
}

// StartPostgres starts a server with the given lines of configuration.
func StartPostgres(t testing.TB, config ...string) *PostgresServer {
	t.Helper()
	port, err := redisserver.FreePort()
	Must(t, err)
	s := &PostgresServer{URL: fmt.Sprintf("postgres://stampede@127.0.0.1:%d/postgres?sslmode=disable", port), t: t, dir: serverDir(t), port: port}
	data := filepath.Join(s.dir, "data")
	s.run("initdb", "-D", data, "--username=stampede", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
	config = append(config, "listen_addresses = '127.0.0.1'", "unix_socket_directories = ''", "fsync = off", fmt.Sprintf("port = %d\n", port))
	Must(t, os.WriteFile(filepath.Join(data, "postgresql.auto.conf"), []byte(strings.Join(config, "\n")), 0o600))
	t.Cleanup(func() { s.control("stop", "-m", "immediate") })
	s.control("start")
	return s
}

// Restart stops the server cleanly and starts it again.
func (s *PostgresServer) Restart() { s.control("restart", "-m", "fast") }

// Crash stops the server with no checkpoint, and starts it again.
func (s *PostgresServer) Crash() { s.control("restart", "-m", "immediate") }

// Backup copies the server. failOver later puts that copy in its place, on a new
// timeline and without what was committed since.
func (s *PostgresServer) Backup() (failOver func()) {
	data, backup := filepath.Join(s.dir, "data"), filepath.Join(s.dir, "backup")
	s.run("pg_basebackup", "-d", s.URL, "-D", backup, "--checkpoint=fast", "--no-sync")
	return func() {
		s.control("stop", "-m", "immediate")
		Must(s.t, os.RemoveAll(data))
		Must(s.t, os.Rename(backup, data))
		Must(s.t, os.WriteFile(filepath.Join(data, "standby.signal"), nil, 0o644))
		s.control("start")
		s.control("promote")
	}
}

func (s *PostgresServer) control(args ...string) {
	s.run("pg_ctl", append(args, "-w", "-D", filepath.Join(s.dir, "data"), "-l", filepath.Join(s.dir, "log"))...)
}

func (s *PostgresServer) run(program string, args ...string) {
	s.t.Helper()
	if output, err := unprivileged(PostgresProgram(s.t, program), args...).CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

// PostgresProgram finds one of Postgres's programs, which Debian keeps off the PATH.
func PostgresProgram(t testing.TB, name string) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
		return found[len(found)-1]
	}
	return Program(t, name)
}

// nobody is the user and group that stand in for root, which Postgres and PgBouncer refuse.
const nobody = 65534

func unprivileged(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = "/", append(os.Environ(), "LC_ALL=C")
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// serverDir is a temporary folder that an unprivileged program can use.
func serverDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "stampede-postgres-")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		Must(t, os.Chown(dir, nobody, nobody))
	}
	return dir
}
