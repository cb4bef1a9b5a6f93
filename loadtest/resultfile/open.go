// Package resultfile opens whatever a user points `stampede report` at, and
// converts between runs and Vegeta's result files.
package resultfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/stampede/stampede/loadtest/run"
)

// Open reads the runs at path: a run's folder, its run.json, a folder of
// runs or experiments, or a result file of Vegeta's.
func Open(path string) ([]*run.Run, error) {
	runs, _, err := open(path)
	return runs, err
}

// OpenAll reads the runs at several paths, and gives each a label that tells it from the others.
func OpenAll(paths []string) (runs []*run.Run, names []string, err error) {
	var files []string
	for _, path := range paths {
		found, from, err := open(path)
		if err != nil {
			return nil, nil, err
		}
		runs, files = append(runs, found...), append(files, from...)
	}
	return runs, labels(files), nil
}

// open also returns the file of each run.
func open(path string) (runs []*run.Run, files []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	files = []string{path}
	if info.IsDir() {
		if files, err = runFiles(path); err != nil {
			return nil, nil, err
		}
	}
	var experiments []*run.Run
	var experimentFiles []string
	for _, file := range files {
		measured, err := openFile(file)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", file, err)
		}
		if runs = append(runs, measured); measured.Experiment != "" {
			experiments, experimentFiles = append(experiments, measured), append(experimentFiles, file)
		}
	}
	// An attack that is kept among experiments is no part of their report.
	if len(experiments) > 0 {
		return experiments, experimentFiles, nil
	}
	return runs, files, nil
}

func runFiles(dir string) ([]string, error) {
	for _, pattern := range []string{run.File, "*/" + run.File} {
		if files, _ := fs.Glob(os.DirFS(dir), pattern); len(files) > 0 {
			for i := range files {
				files[i] = filepath.Join(dir, files[i])
			}
			return files, nil
		}
	}
	return nil, fmt.Errorf("%s holds no %s", dir, run.File)
}

// vegetaJSON matches the start of a result in Vegeta's JSON, with its keys in any order.
var vegetaJSON = regexp.MustCompile(`^\s*\{\s*"(attack|seq|code|timestamp|latency|bytes_in|bytes_out|error|body|method|url|headers)"`)

var anyJSON = regexp.MustCompile(`^\s*\{`)

func openFile(path string) (*run.Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, errors.New("it is not a regular file: save the results first"))
	}
	text := bufio.NewReader(withoutBOM(file))
	if start, _ := text.Peek(peekSize); isText(start) && anyJSON.Match(start) && !vegetaJSON.Match(start) {
		return run.Decode(text)
	}
	return Import(path, text)
}
