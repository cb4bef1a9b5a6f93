package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/resultfile"
	"github.com/stampede/stampede/loadtest/run"
)

func TestNoCommandTakesAFolderThatAnotherHolds(t *testing.T) {
	held, err := newOutput(filepath.Join(t.TempDir(), "out"))
	testbed.Must(t, err)
	saved := t.TempDir()
	testbed.Must(t, (&run.Run{Format: run.Format, Arms: []run.Arm{{Name: "a"}}}).Save(saved))
	for _, args := range [][]string{{"attack"}, {"reproduce"}, {"report", saved}, {"size", "access.log"}} {
		testbed.Contains(t, fmt.Sprint(execute(t.Context(), append(args, "--out", held.dir))), "in use by another run")
	}
	held.close()
	_, err = os.Stat(held.dir)
	testbed.Equal(t, "the unused folder is gone", os.IsNotExist(err), true)
}

func TestOnAFullDiskTheExportsGiveWay(t *testing.T) {
	dir := t.TempDir()
	export := filepath.Join(dir, "simple"+exportSuffix)
	testbed.Must(t, os.WriteFile(export, []byte("results"), 0o600))
	kept, err := keep(dir, func(string) error {
		if _, err := os.Stat(export); err == nil {
			return syscall.ENOSPC
		}
		return nil
	})
	testbed.Equal(t, "where the run is", kept, dir)
	testbed.Contains(t, fmt.Sprint(err), "the disk is full")
}

func TestARunThatDoesNotFitIsSavedElsewhere(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("needs /dev/full")
	}
	t.Setenv("TMPDIR", t.TempDir())
	dir := t.TempDir()
	testbed.Must(t, os.Symlink("/dev/full", filepath.Join(dir, run.File)))
	kept, err := saveRun(&run.Run{Format: run.Format, Arms: []run.Arm{{Name: "a"}}}, dir)
	testbed.Contains(t, fmt.Sprint(err), "no space left on device; the results are in "+kept)
	_, err = resultfile.Open(kept)
	testbed.Must(t, err)
	_, err = os.Lstat(filepath.Join(dir, run.File))
	testbed.Equal(t, "no cut-off run.json stays", os.IsNotExist(err), true)
}
