package catalog

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// NewScopeName returns a new name. It says when, where and by which process it was made,
// so that what a killed run leaves under it can be recognised.
func NewScopeName() string {
	return fmt.Sprintf("%s%s%08x%s", day(time.Now()), thisMachine(), os.Getpid(), strings.ToLower(rand.Text()[:10]))
}

func day(t time.Time) string { return t.UTC().Format("20060102") }

var scopeName = regexp.MustCompile(`^(\d{8})(?:([0-9a-f]{12})([0-9a-f]{8}))?[a-z2-7]{10,12}$`)

// thisMachine is the same for the processes that see each other's ids: those of one boot,
// and of one container. Where the system does not tell, no other process shares it.
var thisMachine = sync.OnceValue(func() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
	if bootErr != nil || namespaceErr != nil {
		namespace = rand.Text()
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(append(boot, namespace...)))
})

// ScopeInUse says whether the run that made a scope name still needs it, if the name shows that.
func ScopeInUse(name string) (inUse, known bool) {
	parts := scopeName.FindStringSubmatch(name)
	if parts == nil {
		return true, true // It is not ours to judge.
	}
	made, machine := parts[1], parts[2]
	pid, _ := strconv.ParseInt(parts[3], 16, 32)
	switch {
	case made < day(time.Now().AddDate(0, 0, -2)): // No run lasts that long.
		return false, true
	case machine != thisMachine() || int(pid) == os.Getpid(): // A restarted container has the same id again.
		return false, false
	}
	process, err := os.FindProcess(int(pid))
	if err != nil {
		return false, false
	}
	defer process.Release() //nolint:errcheck // It only closes a handle.
	return !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone), true
}
