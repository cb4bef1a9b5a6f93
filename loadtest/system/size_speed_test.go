//go:build linux && soak

package system

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
)

var sizeLines = flag.Int("size.lines", 10_000_000, "how many lines of log to give size and GoAccess")

// Both programs read the same file, with their defaults, and write their reports.
func TestSoakSizeTakesATenthOfGoAccess(t *testing.T) {
	goaccess, dir := testbed.Program(t, "goaccess"), t.TempDir()
	log, err := os.Create(filepath.Join(t.TempDir(), "access.log"))
	testbed.Must(t, err)
	generate := command(t, shoplog(t), "-lines", strconv.Itoa(*sizeLines), "-products", "200000", "-rate", "500")
	generate.Stdout = log
	testbed.Must(t, generate.Run())
	testbed.Must(t, log.Sync()) // Otherwise the first program would share the machine with the writing.
	testbed.Must(t, log.Close())

	measure := func(program string, args ...string) (took time.Duration, peakMB int64) {
		cmd, began := command(t, program, args...), time.Now()
		succeed(t, cmd)
		took, peakMB = time.Since(began), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss*1024/1e6
		t.Logf("%s, %d lines: %.1f s (%.1f s of CPU), peak RSS %d MB", filepath.Base(program), *sizeLines, took.Seconds(),
			(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), peakMB)
		return took, peakMB
	}
	ours, peakMB := measure(stampede(t), "size", log.Name(), "--out", dir)
	theirs, _ := measure(goaccess, log.Name(), "--log-format=COMBINED", "--no-progress", "--output=report.html")

	result := openSize(t, dir)
	testbed.Equal(t, "requests", result.Reads+result.Writes, int64(*sizeLines))
	t.Logf("ratio %.3f", ours.Seconds()/theirs.Seconds())
	if ours > theirs/10 || peakMB >= 500 {
		t.Error("want at most a tenth of GoAccess's time, and under 500 MB")
	}
}
