//go:build unix

package scripts

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
)

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	testbed.Must(t, err)
	return data
}

// Git for Windows sets core.autocrlf, and bash cannot run a script with CRLF.
func TestAutocrlfChangesNoFile(t *testing.T) {
	if _, err := os.Stat("../.git"); err != nil {
		t.Skip("needs a Git checkout")
	}
	git := func(args ...string) string {
		output, err := exec.Command(testbed.Program(t, "git"), append([]string{"-C", ".."}, args...)...).Output()
		testbed.Must(t, err)
		return string(output)
	}
	checkOut := func(autocrlf string) string {
		dir := t.TempDir()
		git("-c", "core.autocrlf="+autocrlf, "checkout-index", "--all", "--prefix", dir+"/")
		return dir
	}
	plain, windows := checkOut("false"), checkOut("true")
	for name := range strings.SplitSeq(strings.TrimSuffix(git("ls-files", "-z"), "\x00"), "\x00") {
		if !bytes.Equal(read(t, plain, name), read(t, windows, name)) {
			t.Fatalf("core.autocrlf changes %s", name)
		}
	}
}

// Podman refuses a short name, and a tag with a patch number stops getting fixes.
func TestImagesAreNamedInFullAndFollowFixes(t *testing.T) {
	files := string(read(t, "../Dockerfile")) + string(read(t, "../docker-compose.yml"))
	images := regexp.MustCompile(`(?m)^(?:FROM| +image:) ([a-z][^\s:]*:\S+)`).FindAllStringSubmatch(files, -1)
	if len(images) == 0 {
		t.Fatal("found no image")
	}
	wanted := regexp.MustCompile(`^docker\.io/library/[a-z]+:\d+(\.\d+)?$`)
	for _, image := range images {
		if !wanted.MatchString(image[1]) {
			t.Errorf("%s does not match %s", image[1], wanted)
		}
	}
}
