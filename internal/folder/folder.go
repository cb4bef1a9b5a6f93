// Package folder gives a process a folder of its own. The claim is a file lock,
// so it ends with the process, however that ends.
package folder

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// The two kinds of folder have different locks, so that results are never taken for scratch.
const (
	resultsLock   = ".stampede-running"
	scratchLock   = ".stampede-scratch"
	scratchPrefix = "stampede-"
)

var errInUse = errors.New("is in use by another run")

// Claim makes dir if need be, and holds it until release. It refuses one that is held or
// is not empty, so an earlier run is never overwritten.
func Claim(dir string) (release func(), err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	if release, err = lock(dir, resultsLock); err != nil {
		return nil, err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 1 {
		release()
		return nil, cmp.Or(err, fmt.Errorf("%s is not empty, and an earlier run is never overwritten", dir))
	}
	return release, nil
}

func lock(dir, name string) (release func(), err error) {
	file := flock.New(filepath.Join(dir, name))
	locked, err := file.TryLock()
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written to: %w", dir, cmp.Or(errors.Unwrap(err), err))
	}
	if locked {
		// The last holder may have removed the file after we opened it.
		held, _ := file.Stat()
		named, _ := os.Stat(file.Path())
		if os.SameFile(held, named) {
			return func() {
				_ = os.Remove(file.Path()) // A file that stays is locked by nobody, and harms nothing.
				_ = file.Close()
			}, nil
		}
	}
	_ = file.Close()
	return nil, fmt.Errorf("%s %w", dir, errInUse)
}

// Scratch makes a temporary folder. It first removes those that killed processes left.
func Scratch() (dir string, remove func() error, err error) {
	Sweep()
	if dir, err = os.MkdirTemp("", scratchPrefix); err != nil {
		return "", nil, err
	}
	release, err := lock(dir, scratchLock)
	if err != nil {
		return "", nil, errors.Join(err, os.RemoveAll(dir))
	}
	return dir, func() error {
		defer release()
		return os.RemoveAll(dir)
	}, nil
}

// Sweep removes the scratch folders that nobody holds. What it cannot remove is left for
// the next time.
func Sweep() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		dir := filepath.Join(os.TempDir(), entry.Name())
		inside, _ := os.ReadDir(dir)
		isLock := func(file os.DirEntry) bool { return file.Name() == scratchLock && file.Type().IsRegular() }
		// An owner takes its lock before it writes anything else. So a folder with nothing
		// else in it may be about to be locked.
		if len(inside) < 2 || !slices.ContainsFunc(inside, isLock) {
			continue
		}
		file := flock.New(filepath.Join(dir, scratchLock), flock.SetFlag(os.O_RDWR))
		if abandoned, _ := file.TryLock(); abandoned {
			_ = os.RemoveAll(dir)
		}
		_ = file.Close()
	}
}
