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
	"slices"

	"github.com/stampede/stampede/loadtest/run"
)

// Open reads the runs at path: a run's folder, its run.json, a folder of
// experiments, or a result file of Vegeta's.
func Open(path string) (runs []*run.Run, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	files := []string{path}
	if info.IsDir() {
		if files, err = runFiles(path); err != nil {
			return nil, err
		}
	}
	for _, file := range files {
		measured, err := openFile(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		runs = append(runs, measured)
	}
	// An attack that is kept among experiments is no part of their report.
	if experiments := slices.DeleteFunc(slices.Clone(runs), func(measured *run.Run) bool { return measured.Experiment == "" }); len(experiments) > 0 {
		return experiments, nil
	}
	return runs, nil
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
	if start, _ := text.Peek(256); anyJSON.Match(start) && !vegetaJSON.Match(start) {
		return run.Decode(text)
	}
	return Import(path, text)
}
