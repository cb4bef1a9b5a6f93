package clock

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stampede/stampede/internal/testbed"
)

func TestTheClockFollowsAFakeOneAndStaysPositive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := Now()
		testbed.Equal(t, "the first reading is positive", began > 0, true)
		testbed.Equal(t, "the first pause", PollPause(began), time.Millisecond)
		testbed.Equal(t, "a whole sleep", Sleep(t.Context(), time.Hour), true)
		testbed.Equal(t, "the time slept", Now()-began, time.Hour)
		testbed.Equal(t, "the longest pause", PollPause(began), 20*time.Millisecond)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		testbed.Equal(t, "a sleep that was cut short", Sleep(ctx, time.Hour), false)
		testbed.Equal(t, "the time slept", Now()-began, time.Hour+time.Second)
	})
}
