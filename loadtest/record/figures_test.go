package record

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

func TestPercentilesIncludeOneSlowRequestInFifty(t *testing.T) {
	for _, fast := range []int{0, 1, 49} {
		var h histogram
		for range fast {
			h.add(time.Millisecond)
		}
		h.add(500 * time.Millisecond)
		got, median := h.summary(), 1.0
		if fast == 0 {
			median = 500
		}
		if math.Abs(got.P99MS/500-1) > 0.011 || math.Abs(got.P50MS/median-1) > 0.011 || got.MaxMS != 500 {
			t.Errorf("%d fast requests and one of 500 ms gave %+v", fast, got)
		}
	}
}

func TestOriginLoadsStayInFlightAcrossBuckets(t *testing.T) {
	const ms = time.Millisecond
	var loads OriginLoads
	// One load is of the warm-up, and one begins after the end.
	for at, change := range map[time.Duration]int64{-50 * ms: 1, -40 * ms: -1, 10 * ms: 1, 20 * ms: 1, 150 * ms: -1, 450 * ms: 1} {
		loads.Add(at, change)
	}
	loads.CountUpTo(time.Hour, 400*ms)
	var arm run.Arm
	new(Recorder).Fill(&arm, 0, 400*ms)
	loads.Fill(&arm)
	var got [][2]int64
	for _, b := range arm.Buckets {
		got = append(got, [2]int64{b.Loads, b.InFlight})
	}
	testbed.Equal(t, "loads begun and in flight", fmt.Sprint(got), "[[2 2] [0 2] [0 1] [1 2]]")
	testbed.Equal(t, "all loads", *arm.Totals.OriginLoads, 4)
}
