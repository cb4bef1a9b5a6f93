package resultfile

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/stampede/stampede/loadtest/run"
)

// labels names each file by the shortest end of its path that no other file shares.
// A run.json goes by its folder.
func labels(files []string) (names []string) {
	var paths [][]string
	for _, file := range files {
		absolute, _ := filepath.Abs(file) // The file was just opened.
		paths = append(paths, strings.Split(strings.TrimSuffix(filepath.ToSlash(absolute), "/"+run.File), "/"))
	}
	end := func(path []string, parts int) []string { return path[max(len(path)-parts, 0):] }
	for _, path := range paths {
		parts := 1
		shared := func(other []string) bool {
			return !slices.Equal(other, path) && slices.Equal(end(other, parts), end(path, parts))
		}
		for slices.ContainsFunc(paths, shared) {
			parts++
		}
		names = append(names, strings.Join(end(path, parts), "/"))
	}
	return names
}
