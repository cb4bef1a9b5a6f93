//go:build unix && soak

package linearizability

import (
	"flag"
	"testing"
	"time"
)

var (
	operations = flag.Int64("linearizability.operations", 1_000_000, "how many operations to check, half on standalone and half on Cluster")
	seed       = flag.Uint64("linearizability.seed", 2, "the seed of those operations and faults")
)

func TestSoakLinearizability(t *testing.T) { judgeCoherent(t, *seed, *operations/2, time.Millisecond) }
