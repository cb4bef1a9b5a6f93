package folder

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func touch(t *testing.T, dir string, names ...string) string {
	must(t, os.MkdirAll(dir, 0o700))
	for _, name := range names {
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	return dir
}

func TestAFolderServesOneRun(t *testing.T) {
	dir := touch(t, t.TempDir(), resultsLock) // as a killed run leaves it
	release, err := Claim(dir)
	must(t, err)
	if _, err := Claim(dir); !errors.Is(err, errInUse) {
		t.Errorf("a second claim gave %v", err)
	}
	touch(t, dir, "run.json")
	release()
	if _, err := Claim(dir); err == nil || !strings.Contains(err.Error(), "never overwritten") {
		t.Errorf("a claim after the run gave %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestOnlyAbandonedScratchIsSwept(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	held, remove, err := Scratch()
	must(t, err)
	defer remove() //nolint:errcheck // The test's folder goes anyway.
	stays := map[string]bool{
		touch(t, held, "data"): true,
		touch(t, filepath.Join(os.TempDir(), "stampede-killed"), scratchLock, "data"):      false,
		touch(t, filepath.Join(os.TempDir(), "stampede-starting"), scratchLock):            true,
		touch(t, filepath.Join(os.TempDir(), "stampede-results"), resultsLock, "run.json"): true,
	}
	Sweep()
	for dir, want := range stays {
		if _, err := os.Stat(dir); (err == nil) != want {
			t.Errorf("%s: got %v, but it should stay: %v", dir, err, want)
		}
	}
}
