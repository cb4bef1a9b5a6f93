package traffic

import (
	"fmt"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

func TestDrawnRequestsFollowTheWorkload(t *testing.T) {
	w := run.DefaultWorkload()
	w.Rate, w.Keys, w.Zipf, w.Writes, w.Absent = 3, 2, 1, 0.2, 0.1
	first, second := Draw(w), Draw(w)
	var last Request
	var writes, absent, hottest int
	for range 9001 {
		last, _ = first.Next()
		if again, _ := second.Next(); again != last {
			t.Fatalf("the same seed gave %v and %v", last, again)
		}
		switch {
		case last.Kind == Write:
			writes++
		case last.ID >= firstAbsentID:
			absent++
		case last.ID == 1:
			hottest++
		}
	}
	testbed.Equal(t, "when the last was due", last.Due, 3000*time.Second)
	testbed.Equal(t, "absent ids", absent, (9001-writes)/10)
	testbed.Equal(t, "about a fifth write", writes > 1700 && writes < 1900, true)
	share := float64(hottest) / float64(9001-writes-absent)
	testbed.Equal(t, "about two thirds of the rest read the hottest item", share > 0.64 && share < 0.69, true)
}

func TestSteerChangesThePaceAndRefusesABadOne(t *testing.T) {
	drawn := Draw(run.DefaultWorkload())
	testbed.Must(t, drawn.Steer(10, 1))
	testbed.Contains(t, fmt.Sprint(drawn.Steer(0, 0)), "--rate")
	drawn.Next()
	request, _ := drawn.Next()
	testbed.Equal(t, "due", request.Due, 100*time.Millisecond)
	testbed.Equal(t, "kind", request.Kind, Write)
}
