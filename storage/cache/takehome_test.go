package cache_test

import (
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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

	// The clone's checksums spare asking for them again, and tidy drops those that are not needed.
	home := t.TempDir()
	for name, text := range map[string]string{"main.go": program, "go.sum": read("go.sum")} {
		testbed.Must(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	env := []string{"GOWORK=off", "REDIS_URL=" + embedded(t).url + patient}
	goTool(t, home, env, "mod", "init", "example.com/shop")
	goTool(t, home, env, "mod", "edit", "-replace", module+"="+clone)
	goTool(t, home, env, "mod", "tidy")
	wantNoneOf(t, "the program's go.sum", string(must(os.ReadFile(filepath.Join(home, "go.sum")))), labLibraries...)
	if got := goTool(t, home, env, "run", "."); got != want {
		t.Fatalf("the program printed\n%sand the page shows\n%s", got, want)
	}
}

// labLibraries are parts of the names of what only the lab and the service need.
var labLibraries = []string{"gonum", "vegeta", "sqlite", "sqlx", "lib/pq", "pgx", "httprouter"}

func wantNoneOf(t *testing.T, what, lines string, banned ...string) {
	t.Helper()
	testbed.Contains(t, lines, "go-redis")
	for line := range strings.Lines(lines) {
		if slices.ContainsFunc(banned, func(part string) bool { return strings.Contains(line, part) }) {
			t.Errorf("%s has %s", what, line)
		}
	}
}

func TestImportsNoneOfTheLab(t *testing.T) {
	t.Parallel()
	imports := func(flags ...string) string {
		return strings.ReplaceAll(goTool(t, ".", nil, append([]string{"list", "-deps"}, flags...)...), module+"/storage/cache", "cache")
	}
	wantNoneOf(t, "the package", imports(), append(labLibraries, module, "miniredis", "prometheus")...)

	testSupport := strings.NewReplacer(module+"/internal/testbed\n", "", module+"/internal/redisserver\n", "", module+"/internal/proxy\n", "", module+"/internal/folder\n", "")
	wantNoneOf(t, "the package's test", testSupport.Replace(imports("-test")), append(labLibraries, module, "prometheus")...)
}
