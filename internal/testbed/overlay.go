package testbed

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Overlay returns a value for go build -overlay that changes one file,
// so that the product needs no switch for tests.
func Overlay(t testing.TB, file, text, replacement string) (path string) {
	original, err := filepath.Abs(file)
	Must(t, err)
	source, err := os.ReadFile(original)
	Must(t, err)
	if strings.Count(string(source), text) != 1 {
		t.Fatalf("%s no longer has %q exactly once: name the step's new text here", file, text)
	}
	changed, path := filepath.Join(t.TempDir(), filepath.Base(file)), filepath.Join(t.TempDir(), "overlay.json")
	Must(t, os.WriteFile(changed, []byte(strings.Replace(string(source), text, replacement, 1)), 0o600))
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {original: changed}})
	Must(t, err)
	Must(t, os.WriteFile(path, replacements, 0o600))
	return path
}
