package record

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

func TestCheckerCatchesAPlantedOutdatedRead(t *testing.T) {
	const ms = time.Millisecond
	for name, row := range map[string]struct {
		id, version int64
		sent, age   time.Duration // no age means not outdated
	}{
		"the latest version":            {1, 3, 250 * ms, 0},
		"sent before the write's ack":   {1, 1, 99 * ms, 0},
		"a write not yet acknowledged":  {1, 4, 250 * ms, 0},
		"another item":                  {2, 1, 250 * ms, 0},
		"one write behind":              {1, 2, 250 * ms, 50 * ms},
		"two writes behind":             {1, 1, 250 * ms, 150 * ms},
		"not found, though it is there": {1, 0, 101 * ms, ms},
	} {
		var c Checker
		c.Read(row.id, row.version, row.sent, 300*ms) // news of the writes comes late, and out of order
		c.Write(1, 3, 200*ms)
		c.Write(1, 2, 100*ms)
		c.Finish()
		testbed.Equal(t, name+": outdated", c.Outdated == 1, row.age > 0)
		testbed.Equal(t, name+": age", c.GreatestAge, row.age)
	}
}

func TestCheckerCountsExactlyInBoundedMemory(t *testing.T) {
	const step = 100 * time.Millisecond
	var c Checker
	var planted int64
	random := rand.New(rand.NewPCG(1, 0))
	for version := int64(1); version <= int64(time.Hour/step); version++ {
		now, seen := time.Duration(version)*step, version
		c.Write(1, version, now)
		if random.IntN(100) == 0 {
			planted, seen = planted+1, random.Int64N(version)
		}
		c.Read(1, seen, now+1, now+2)
	}
	if held := len(c.reads) + len(c.writes[1]); held > int((reorderWindow+writeHistory)/step)+4 {
		t.Errorf("after an hour it holds %d events", held)
	}
	c.Finish()
	testbed.Equal(t, "outdated reads", c.Outdated, planted)
}

func TestOnlyOutsideWritesMayBeMissedBriefly(t *testing.T) {
	var c Checker
	c.OutsideWrite(1, 2, time.Second)
	c.OutsideWrite(2, 2, time.Second)
	c.Write(2, 3, 2*time.Second)
	for id := range int64(2) {
		for _, sent := range []time.Duration{1500 * time.Millisecond, 2500 * time.Millisecond, 3500 * time.Millisecond} {
			c.Read(1+id, 1, sent, sent)
		}
	}
	c.Finish()
	var arm run.Arm
	c.Fill(&arm)
	testbed.Equal(t, "outdated reads", *arm.Totals.OutdatedReads, 6)
	testbed.Equal(t, "brief ones", arm.Totals.BrieflyOutdated, 3)
}
