//go:build unix

// Package system tests stampede as whole processes: the built binary, with real
// servers, signals and faults.
package system

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/fleet"
	"github.com/stampede/stampede/loadtest/resultfile"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage"
)

const module = "github.com/stampede/stampede"

// builds holds the programs that the tests share.
var builds string

func TestMain(m *testing.M) {
	var err error
	if builds, err = os.MkdirTemp("", "stampede-builds-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(builds)
	m.Run()
}

var (
	stampede  = buildOnce("stampede", module)
	vegetaCLI = buildOnce("vegeta", "github.com/tsenart/vegeta/v12")
)

func buildOnce(name string, args ...string) func(testing.TB) string {
	once := sync.OnceValues(func() (string, error) { return build(filepath.Join(builds, name), args...) })
	return func(t testing.TB) string {
		t.Helper()
		path, err := once()
		testbed.Must(t, err)
		return path
	}
}

// build leaves out debugging symbols, which take much of the time to link.
func build(path string, args ...string) (string, error) {
	args = append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", path}, args...)
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return path, nil
}

// serve starts instances that share the backends, until the test ends.
func serve(t testing.TB, backends storage.Addresses, count int, flags ...string) fleet.Fleet {
	t.Helper()
	instances, err := fleet.Start(t.Context(), stampede(t), backends, count, flags...)
	testbed.Must(t, err)
	t.Cleanup(instances.Stop)
	return instances
}

// command returns a program to run in an empty folder, with none of our environment.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"TMPDIR=" + cmd.Dir}
	return cmd
}

// succeed runs cmd and returns what it printed.
func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, output)
	}
	return string(output)
}

// saved runs a stampede command, and returns the run that it saved and its folder.
func saved(t *testing.T, args ...string) (measured *run.Run, dir string) {
	t.Helper()
	dir = t.TempDir()
	succeed(t, command(t, stampede(t), append(args, "--out", dir)...))
	return open(t, dir), dir
}

func open(t *testing.T, dir string) *run.Run {
	t.Helper()
	runs, err := resultfile.Open(dir)
	testbed.Must(t, err)
	return runs[0]
}

func loadsOf(t *testing.T, base, strategy string) int64 {
	t.Helper()
	return int64(testbed.Metrics(t, base)[`stampede_origin_loads_total{strategy="`+strategy+`"}`])
}
