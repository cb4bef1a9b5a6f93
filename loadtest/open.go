package loadtest

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// maxRunBytes is several times the size of the longest run of every strategy.
const maxRunBytes = 1 << 30

// Open reads the runs at path: a run's folder, its run.json, a folder of
// experiments, or a result file of Vegeta's.
func Open(path string) (runs []*Run, err error) {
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
		run, err := openFile(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		runs = append(runs, run)
	}
	// An attack that is kept among experiments is no part of their report.
	if experiments := slices.DeleteFunc(slices.Clone(runs), func(run *Run) bool { return run.Experiment == "" }); len(experiments) > 0 {
		return experiments, nil
	}
	return runs, nil
}

func runFiles(dir string) ([]string, error) {
	for _, pattern := range []string{RunFile, "*/" + RunFile} {
		if files, _ := fs.Glob(os.DirFS(dir), pattern); len(files) > 0 {
			for i := range files {
				files[i] = filepath.Join(dir, files[i])
			}
			return files, nil
		}
	}
	return nil, fmt.Errorf("%s holds no %s", dir, RunFile)
}

// vegetaJSON matches the start of a result in Vegeta's JSON, with its keys in any order.
var vegetaJSON = regexp.MustCompile(`^\s*\{\s*"(attack|seq|code|timestamp|latency|bytes_in|bytes_out|error|body|method|url|headers)"`)

var anyJSON = regexp.MustCompile(`^\s*\{`)

func openFile(path string) (*Run, error) {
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
		return Decode(text)
	}
	return Import(path, text)
}

// Decode reads and checks one run.json.
func Decode(r io.Reader) (*Run, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxRunBytes+1))
	if err != nil || len(data) > maxRunBytes {
		return nil, cmp.Or(err, fmt.Errorf("it is over %d MiB", maxRunBytes>>20))
	}
	// A newer format may not fit Run, and that is the error to give.
	var run Run
	err = json.Unmarshal(data, &run)
	switch {
	case run.Format > Format:
		return nil, fmt.Errorf("it has format %d and this build reads up to %d: use a newer stampede", run.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("it is cut off or damaged: %w", err)
	case run.Format < 1:
		return nil, errors.New(`it is not a saved run: it has no "format"`)
	case len(run.Arms) == 0 && run.Experiment == "":
		return nil, errors.New("it has no arms")
	}
	for _, arm := range run.Arms {
		previous := int64(-1)
		for _, b := range arm.Buckets {
			if b.StartMS <= previous || b.StartMS > MaxDuration.Milliseconds() {
				return nil, fmt.Errorf("arm %q has a bucket at %d ms, out of order or past %v", arm.Name, b.StartMS, MaxDuration)
			}
			previous = b.StartMS
		}
	}
	run.nameArms()
	return &run, nil
}
