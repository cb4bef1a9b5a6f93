//go:build unix

package system

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
)

// process is a running program, in a process group of its own as under a shell.
type process struct {
	*exec.Cmd
	t     *testing.T
	log   string
	ended chan struct{}
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{Cmd: cmd, t: t, log: filepath.Join(t.TempDir(), "output"), ended: make(chan struct{})}
	log, err := os.Create(p.log)
	testbed.Must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return p.signal(syscall.SIGTERM) }
	testbed.Must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // the status is read from ProcessState
		close(p.ended)
	}()
	t.Cleanup(func() { <-p.ended })
	return p
}

// startServer runs `stampede serve` as a user would, and returns its URL too.
func startServer(t *testing.T, flags ...string) (*process, string) {
	t.Helper()
	p := start(t, command(t, stampede(t), append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...))
	return p, p.await(`Serving on (\S+) `)[1]
}

func (p *process) signal(signal syscall.Signal) error { return syscall.Kill(-p.Process.Pid, signal) }

func (p *process) output() string { return readFile(p.t, p.log) }

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// await returns the submatches of pattern, once the process has printed it.
func (p *process) await(pattern string) (found []string) {
	p.t.Helper()
	testbed.Eventually(p.t, "it prints "+pattern, func() bool {
		running := p.running()
		if found = regexp.MustCompile(pattern).FindStringSubmatch(p.output()); found == nil && !running {
			p.t.Fatalf("%v ended without printing %s:\n%s", p.Args, pattern, p.output())
		}
		return found != nil
	})
	return found
}

// exits waits for the end, and wants this status and no child left behind.
func (p *process) exits(status int) {
	p.t.Helper()
	testbed.Eventually(p.t, "it exits", func() bool { return !p.running() })
	if got := p.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%v exited with %d, want %d:\n%s", p.Args, got, status, p.output())
	}
	testbed.Equal(p.t, "processes are left in its group", p.signal(0) == nil, false)
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	testbed.Must(t, err)
	return string(data)
}

func writeFile(t *testing.T, name, text string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	testbed.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// filesIn lists the files at any depth, relative to dir.
func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	testbed.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// secret stands for a password or a token.
const secret = "hunter2hunter2"

func keepsSecret(t *testing.T, what, text string) {
	t.Helper()
	if strings.Contains(text, secret) {
		t.Errorf("%s gives the secret away: %.500s", what, text)
	}
}

func filesKeepSecret(t *testing.T, dir string) {
	t.Helper()
	for _, name := range filesIn(t, dir) {
		keepsSecret(t, name, readFile(t, dir, name))
	}
}
