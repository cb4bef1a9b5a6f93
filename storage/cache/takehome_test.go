package cache_test

import (
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
)

const module = "github.com/stampede/stampede"

// goTool runs the go command in dir and returns what it printed.
func goTool(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = dir, &complaints
	cmd.Env = append(cmd.Environ(), env...)
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %q: %v\n%s", args, err, &complaints)
	}
	return string(output)
}

// firstBlock returns the first fenced block of the given language.
func firstBlock(markdown, language string) string {
	_, rest, _ := strings.Cut(markdown, "```"+language+"\n")
	block, _, _ := strings.Cut(rest, "```")
	return block
}

func TestTheDocumentedProgramRunsInAnotherModule(t *testing.T) {
	t.Parallel()
	clone := must(filepath.Abs("../.."))
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(clone, name))
		testbed.Must(t, err)
		return string(data)
	}
	doc := read("docs/package.md")
	program, want := firstBlock(doc, "go"), firstBlock(doc, "text")
	if formatted, err := format.Source([]byte(program)); err != nil || strings.Count(string(formatted), "\n") > 15 {
		t.Fatalf("want a program of at most 15 lines once formatted (error %v):\n%s", err, formatted)
	}

	// Starting from the clone's requirements spares a download.
	home := t.TempDir()
	for name, text := range map[string]string{"main.go": program, "go.mod": read("go.mod"), "go.sum": read("go.sum")} {
		testbed.Must(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	goTool(t, home, nil, "mod", "edit", "-module=example.com/home", "-require="+module+"@v0.0.0", "-replace="+module+"="+clone)
	env := []string{"GOWORK=off", "REDIS_URL=" + embedded(t).url + patient}
	if got := goTool(t, home, env, "run", "."); got != want {
		t.Fatalf("the program printed\n%sand the page shows\n%s", got, want)
	}
}

func TestImportsNoneOfTheLab(t *testing.T) {
	t.Parallel()
	imports := goTool(t, ".", nil, "list", "-deps", "-f", "{{if .DepOnly}}{{.ImportPath}}{{end}}", ".")
	if !strings.Contains(imports, "go-redis") {
		t.Fatalf("the list lacks go-redis:\n%s", imports)
	}
	for path := range strings.Lines(imports) {
		for _, banned := range []string{module, "gonum", "vegeta", "miniredis", "sqlite", "sqlx", "lib/pq", "httprouter", "prometheus"} {
			if strings.Contains(path, banned) {
				t.Errorf("the package imports %s", path)
			}
		}
	}
}
