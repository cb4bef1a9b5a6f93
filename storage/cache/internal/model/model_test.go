package model

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
)

// A scenario is a list of the model's settings.
type scenario string

const (
	healthy       scenario = ""
	restart       scenario = "VALUES_FAIL LOG_FAILS"
	failover      scenario = "VALUES_FAIL LOG_FAILS PROMOTION"
	shardRestart  scenario = "VALUES_FAIL"
	shardFailover scenario = "VALUES_FAIL PROMOTION"
	logRestart    scenario = "LOG_FAILS"
	logFailover   scenario = "LOG_FAILS PROMOTION"
	stalledWriter scenario = "STALLS VALUES_FAIL"
	// With more instances, a coarser clock keeps the number of states within reach.
	twoWriters scenario = "WRITERS=2 LEASE=1 DRIFT=0"
	twoReaders scenario = "READERS=2 LEASE=1 DRIFT=0"
)

// Each scenario includes the runs in which no server fails. A failover includes
// those in which nobody uses the old master again, but it makes writers wait
// longer for the log. So the log's restarts are listed too.
func TestNoReadIsOutdated(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]scenario{
		"restart": restart, "failover": failover, "shard failover": shardFailover,
		"log restart": logRestart, "log failover": logFailover,
		"stalled writer": stalledWriter, "two writers": twoWriters, "two readers": twoReaders,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report := verify(t, s, "-O1")
			incomplete := strings.Contains(report, "Search not completed") || strings.Contains(report, "depth too small")
			if incomplete || !strings.Contains(report, "errors: 0") {
				t.Error(report)
			}
		})
	}
}

// neededIn names a scenario in which each safeguard cannot be spared.
var neededIn = map[string]scenario{
	"Hold": healthy, "Linger": healthy, "FillLease": healthy, "ForgetFetch": healthy, "Confirmations": healthy,
	"ReadLease": healthy, "CountFromAsking": healthy, "DriftAllowance": healthy, "CatchUp": healthy,
	"HoldPerWriter": twoWriters,
	"Epoch":         logRestart, "Quiet": logRestart,
	"ServerName": shardRestart, "ValuesSettle": shardRestart, "Renewal": shardRestart, "SecondLook": shardRestart,
	"AwaitStragglers": shardFailover,
	"LongerQuiet":     logFailover, "LogSettles": logFailover, "ForgetWhenSettled": logFailover,
	"AnnounceAgain": stalledWriter,
}

func TestEverySafeguardIsNeeded(t *testing.T) {
	t.Parallel()
	var safeguards []string
	for _, use := range regexp.MustCompile(`\bwith\(([A-Z]\w+)\)`).FindAllStringSubmatch(source(t), -1) {
		safeguards = append(safeguards, use[1])
	}
	slices.Sort(safeguards)
	safeguards = slices.Compact(safeguards)
	testbed.Equal(t, "the number of safeguards in the model", len(safeguards), len(neededIn))
	for _, safeguard := range safeguards {
		t.Run(safeguard, func(t *testing.T) {
			t.Parallel()
			s := neededIn[safeguard] + scenario(" WITHOUT="+safeguard)
			if safeguard != "DriftAllowance" && safeguard != "LongerQuiet" { // These two show only with drift.
				s += " STEADY" // With fewer runs to search, the counterexample comes sooner.
			}
			// These searches end early, so compiling them well would cost more than it saves.
			if report := verify(t, s, "-O0"); !strings.Contains(report, "assertion violated") {
				t.Errorf("no counterexample:\n%s", report)
			}
		})
	}
}

func source(t *testing.T) string {
	text, err := os.ReadFile("coherent.pml")
	testbed.Must(t, err)
	return string(text)
}

// verify has Spin search every state of a scenario, and returns its report.
func verify(t *testing.T, s scenario, optimisation string) string {
	spin, gcc, dir := testbed.Program(t, "spin"), testbed.Program(t, "gcc"), t.TempDir()
	testbed.Must(t, os.WriteFile(filepath.Join(dir, "coherent.pml"), []byte(source(t)), 0o600))
	var cpu time.Duration
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", cmd.Args, err, output)
		}
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		return string(output)
	}

	var settings []string
	for setting := range strings.FieldsSeq(string(s)) {
		settings = append(settings, "-D"+setting)
	}
	run(spin, append(settings, "-a", "coherent.pml")...)
	run(gcc, optimisation, "-w", "-DSAFETY", "-DNOFAIR", "-DNOBOUNDCHECK", "-DMEMLIM=2000", "-o", "pan", "pan.c")
	// -E allows a run to stop anywhere, as it does when a process dies.
	report := run("./pan", "-E", "-n", "-m1000000", "-w22")
	t.Logf("%s, in %v of CPU", regexp.MustCompile(`\d\S* states`).FindString(report), cpu.Round(100*time.Millisecond))
	return report
}
