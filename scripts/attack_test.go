//go:build unix

package scripts

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
)

// A checkout has scripts/attack, and a mock engine in place of Docker and Podman.
type checkout struct {
	dir, container string
	env            []string
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	testbed.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testbed.Must(t, os.WriteFile(path, data, 0o700))
}

// newCheckout has the stack up under the given engine. The other engine, and go, only fail.
func newCheckout(t *testing.T, folder, engine string) *checkout {
	base := t.TempDir()
	c := &checkout{dir: filepath.Join(base, folder), container: filepath.Join(base, "container")}
	c.env = []string{"PATH=" + filepath.Join(base, "bin") + ":" + os.Getenv("PATH"), "ROOT=" + c.container, "LC_ALL=C"}
	write(t, filepath.Join(c.dir, "scripts/attack"), read(t, "attack"))
	for _, program := range []string{"docker", "podman", "go"} {
		write(t, filepath.Join(base, "bin", program), []byte("#!/bin/sh\nexit 1\n"))
	}
	write(t, filepath.Join(base, "bin", engine), read(t, "testdata/engine"))
	return c
}

func (c *checkout) attack(t *testing.T, wantStatus int, wantOutput string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(c.dir, "scripts/attack"), args...)
	cmd.Env = c.env
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantStatus || !strings.Contains(string(output), wantOutput) {
		t.Fatalf("got %v and %q, want status %d and %q", err, output, wantStatus, wantOutput)
	}
}

func (c *checkout) find(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(c.dir, pattern))
	return paths
}

func (c *checkout) hasContainer() bool {
	_, err := os.Stat(c.container)
	return !errors.Is(err, fs.ErrNotExist)
}

const aimed = "Attacking the compose stack at http://stampede:8080."

func TestEachRunReachesTheHostUnderEitherEngine(t *testing.T) {
	for _, engine := range []string{"docker", "podman"} {
		c := newCheckout(t, "My-Lab!", engine)
		c.attack(t, 0, aimed)
		c.attack(t, 0, aimed)
		if files := c.find("results/*/*"); len(files) != 2 || len(c.find("results/*/run.json")) != 2 || c.hasContainer() {
			t.Errorf("%s: two runs left %v; a container is left: %t", engine, files, c.hasContainer())
		}
	}
}

func TestTheProjectIsNamedAsComposeNamesIt(t *testing.T) {
	c := newCheckout(t, "stampede", "docker")
	c.attack(t, 1, "No compose stack is up")
	write(t, filepath.Join(c.dir, ".env"), []byte("COMPOSE_PROJECT_NAME=\"my-lab\"\r\n"))
	c.attack(t, 0, aimed)
	c.env = append(c.env, "COMPOSE_PROJECT_NAME=other")
	c.attack(t, 1, "No compose stack is up")
}

func TestFilesNamedInFlagsAreThoseOfTheHost(t *testing.T) {
	c, absolute := newCheckout(t, "my-lab", "docker"), t.TempDir()
	write(t, filepath.Join(c.dir, "logs/my access.log"), []byte("GET /7"))
	c.attack(t, 0, aimed, "swr", "--trace=logs/my access.log", "--out", "runs/my run")
	if got := string(read(t, c.dir, "runs/my run/trace")); got != "GET /7" {
		t.Errorf("the attack read the trace %q", got)
	}
	c.attack(t, 0, aimed, "--out="+absolute, "locked")
	if got := string(read(t, absolute, "run.json")); !strings.HasSuffix(got, "\nlocked\n") {
		t.Errorf("the attack got the arguments %q", got)
	}
	c.attack(t, 1, "is not empty", "--out", absolute)
	c.attack(t, 1, "absent.log is not a file", "--trace", "absent.log")
}

func TestHelpAndRefusalsLeaveNothing(t *testing.T) {
	c := newCheckout(t, "my-lab", "docker")
	c.attack(t, 80, aimed, "--refused")
	c.attack(t, 0, aimed, "--help")
	if left := c.find("results/*"); len(left) > 0 || c.hasContainer() {
		t.Errorf("it left %v; a container is left: %t", left, c.hasContainer())
	}
}

func TestARunThatCannotBeCopiedIsKept(t *testing.T) {
	c := newCheckout(t, "my-lab", "docker")
	c.env = append(c.env, "DISK_FULL=1")
	c.attack(t, 1, "no space left")
	if !c.hasContainer() {
		t.Error("the container was removed, and the run with it")
	}
}
