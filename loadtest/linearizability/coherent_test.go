//go:build unix

package linearizability

import (
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/storage/cache"
)

// gentle is the readers' pause in the short tests, which leaves a busy machine some room.
const gentle = 10 * time.Millisecond

func TestCoherentIsLinearizable(t *testing.T) {
	t.Parallel()
	judgeCoherent(t, 1, 1, gentle)
}

// judgeCoherent inflicts rounds of every fault on each kind of Redis, until so
// many operations have been checked on each.
func judgeCoherent(t *testing.T, seed uint64, operations int64, readPause time.Duration) {
	program := build(t)
	for _, mode := range []cache.Mode{cache.Standalone, cache.Cluster} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			f, random, rounds := startFleet(t, program, mode), rand.New(rand.NewPCG(seed, 0)), 0
			for ; f.counts.checked() < operations; rounds++ {
				byKey := f.round(random, readPause, everyFault)
				if key := firstViolation(t, byKey); key != "" {
					t.Fatalf("seed %d: the history of key %s is not linearizable; see %s", seed, key, draw(t, byKey[key]))
				}
			}
			t.Logf("seed %d, %d faults: %v", seed, rounds*len(everyFault), &f.counts)
		})
	}
}

// round inflicts each fault once, in a seeded order and on seeded victims.
func (f *fleet) round(random *rand.Rand, readPause time.Duration, faults []fault) map[string][]porcupine.Operation {
	stop := f.startTraffic(random, readPause)
	f.awaitHealth()
	for _, i := range random.Perm(len(faults)) {
		faults[i](f, random.IntN(fleetSize))
		f.setLinks(proxy.Link{})
		f.awaitHealth()
	}
	stop()
	return f.history.take()
}

func TestTheCheckRejectsTheProtocolWithAStepRemoved(t *testing.T) {
	t.Parallel()
	for _, mutant := range []struct {
		name, file, step, replacement string
		exposedBy                     fault
	}{
		{"no wait for confirmations", "writelog/writer.go", "err = l.await(ctx, receipt)", "_ = receipt", delayOne},
		{"no hold", "fence/hold.lua", "if ttl ~= '0' then", "if false then", kill},
		{"no check of tags", "writelog/tags.go", " || slices.ContainsFunc(tags, later)", " || slices.ContainsFunc(tags[:0], later)", delayAll},
	} {
		t.Run(mutant.name, func(t *testing.T) {
			t.Parallel()
			overlay := testbed.Overlay(t, "../../storage/cache/internal/"+mutant.file, mutant.step, mutant.replacement)
			program := build(t, "-overlay", overlay, "-gcflags=-N -l") // Optimising would take longer than the run.
			f, random := startFleet(t, program, cache.Standalone), rand.New(rand.NewPCG(1, 0))
			for range 20 {
				if key := firstViolation(t, f.round(random, gentle, []fault{mutant.exposedBy})); key != "" {
					t.Logf("rejected at key %s: %v", key, &f.counts)
					return
				}
			}
			t.Errorf("the history was judged linearizable: %v", &f.counts)
		})
	}
}

// build leaves out debugging symbols, which take much of the time to link.
func build(t *testing.T, flags ...string) (program string) {
	testbed.Program(t, "redis-server")
	program = filepath.Join(t.TempDir(), "instance")
	args := append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", program}, flags...)
	if output, err := exec.CommandContext(t.Context(), "go", append(args, "./instance")...).CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	return program
}
