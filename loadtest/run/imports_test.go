package run_test

import (
	"os/exec"
	"regexp"
	"testing"
)

func TestReadingAndDrawingARunLinksNoGeneratorOrDriver(t *testing.T) {
	for dir, forbidden := range map[string]string{".": `(?m)^\w+\.\w+/`, "../chart": `vegeta|sqlite|lib/pq|redis`} {
		deps, err := exec.Command("go", "list", "-deps", "-f", "{{if .DepOnly}}{{.ImportPath}}{{end}}", dir).Output()
		equal(t, "go list", err, nil)
		equal(t, "what "+dir+" must not link", regexp.MustCompile(forbidden).FindAllString(string(deps), -1), nil)
	}
}
