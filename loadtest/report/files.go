package report

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/stampede/stampede/loadtest/run"
)

// folder writes files until one fails, and then keeps that error.
type folder struct {
	dir string
	err error
}

// write renders a file in memory first, so that a failure leaves no half of it.
func (f *folder) write(name string, render func(io.Writer) error) {
	if f.err != nil {
		return
	}
	if err := f.create(name, render); err != nil {
		f.err = fmt.Errorf("write %s: %w", name, err)
	}
}

func (f *folder) create(name string, render func(io.Writer) error) error {
	// Names come from a run, which may have been read from anybody's file.
	if !filepath.IsLocal(name) {
		return fmt.Errorf("the name leads out of %s", f.dir)
	}
	var content bytes.Buffer
	if err := render(&content); err != nil {
		return err
	}
	path := filepath.Join(f.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil { //nolint:gosec // Reports are for sharing.
		return err
	}
	return run.WriteWhole(path, content.Bytes())
}
