package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/stampede/stampede/internal/folder"
	"github.com/stampede/stampede/loadtest/report"
	"github.com/stampede/stampede/loadtest/run"
)

// output is the folder that a command writes to. It is claimed first, so that a
// bad --out is refused before any load.
type output struct {
	dir     string
	existed bool
	release func()
}

func newOutput(wanted string) (o output, err error) {
	_, missing := os.Stat(wanted)
	if o.dir, o.existed = wanted, missing == nil; wanted == "" {
		o.dir, err = run.NewFolder("results")
	}
	if err == nil {
		o.release, err = folder.Claim(o.dir)
	}
	if err != nil {
		return output{}, fmt.Errorf("--out: %w", err)
	}
	return o, nil
}

// close gives the folder up, and removes it if we made it and it is still empty.
func (o output) close() {
	o.release()
	if !o.existed {
		_ = os.Remove(o.dir)
	}
}

const exportSuffix = ".bin"

// keep has write save results in dir, and returns the folder that they ended up in. If the
// disk is full it gives up the exports, which are large and cut off by then. If that does not
// help, it turns to the temporary folder. The error tells of either.
func keep(dir string, write func(dir string) error) (kept string, err error) {
	err = write(dir)
	if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
		return dir, err
	}
	if exports, _ := fs.Glob(os.DirFS(dir), "*"+exportSuffix); len(exports) > 0 {
		for _, export := range exports {
			path := filepath.Join(dir, export)
			_, _ = os.Truncate(path, 0), os.Remove(path) // An open file keeps its space until it is truncated.
		}
		if err = write(dir); err == nil {
			return dir, fmt.Errorf("the disk is full: the results are in %s, but without the %s files for Vegeta", dir, exportSuffix)
		}
	}
	spare, spareErr := os.MkdirTemp("", "stampede-results-")
	if spareErr != nil {
		return dir, err
	}
	if write(spare) != nil {
		return dir, errors.Join(err, os.RemoveAll(spare))
	}
	return spare, fmt.Errorf("%w; the results are in %s instead", err, spare)
}

// saveRun returns where the run was saved. Print its figures whatever the error, since
// they may be all that is left of it.
func saveRun(measured *run.Run, dir string) (kept string, err error) {
	return keep(dir, func(dir string) error {
		if err := measured.Save(dir); err != nil {
			return err
		}
		return report.WriteRun(dir, measured)
	})
}

// printPath names a file of the results, if it could be saved.
func printPath(label, dir, name string) {
	if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
		fmt.Println(label, filepath.Join(dir, name))
	}
}

func printReportPath(dir string) { printPath("Report:", dir, "report.html") }

// lazyFile is created at the first write, so that a run that never starts leaves nothing.
type lazyFile struct {
	path string
	file *os.File
}

func (f *lazyFile) Write(p []byte) (n int, err error) {
	if f.file == nil {
		if f.file, err = os.Create(f.path); err != nil {
			return 0, err
		}
	}
	return f.file.Write(p)
}

func (f *lazyFile) Close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}
