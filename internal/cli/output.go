package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/stampede/stampede/loadtest/report"
	"github.com/stampede/stampede/loadtest/run"
)

// output is the folder that a command writes to. It is made first, so that a
// bad --out is refused before any load.
type output struct {
	dir     string
	existed bool
}

func newOutput(wanted string) (output, error) {
	_, missing := os.Stat(wanted)
	dir, err := run.NewFolder(wanted, "results")
	if err != nil {
		return output{}, fmt.Errorf("--out: %w", err)
	}
	return output{dir, missing == nil}, nil
}

// discardIfUnused removes the folder if we made it and it is still empty.
func (o output) discardIfUnused() {
	if !o.existed {
		_ = os.Remove(o.dir)
	}
}

func saveRun(measured *run.Run, dir string) error {
	if err := measured.Save(dir); err != nil {
		return err
	}
	return report.WriteRun(dir, measured)
}

func printReportPath(dir string) { fmt.Println("Report:", filepath.Join(dir, "report.html")) }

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
