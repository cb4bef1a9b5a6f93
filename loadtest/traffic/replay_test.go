package traffic

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/traffic/trace"
)

func TestReplayRanksKeysAndSpreadsEachSecond(t *testing.T) {
	const ms = time.Millisecond
	log, err := trace.Read(t.Context(), []string{trace.StdinPath}, trace.Options{
		Stdin: strings.NewReader("time,method,url\n10,GET,/rare\n10,GET,/hot\n13,PUT,/rare\n13,GET,/hot\n"),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	replay, err := NewReplay(t.Context(), log, 10, run.Workload{DBCapacity: 7})
	if err != nil {
		t.Fatal(err)
	}
	var got []Request
	source := replay.Source()
	for request, ok := source.Next(); ok; request, ok = source.Next() {
		got = append(got, request)
	}
	want := []Request{{0, Read, 2, 0}, {50 * ms, Read, 1, 0}, {300 * ms, Write, 2, 101}, {350 * ms, Read, 1, 0}}
	if w := replay.Workload; !slices.Equal(got, want) || w.Duration != 401*ms || w.Writes != 0.25 || w.DBCapacity != 7 || Check(w) != nil {
		t.Errorf("got %v as %+v", got, w)
	}

	if _, err := NewReplay(t.Context(), log, 0.0001, run.Workload{}); err == nil || !strings.Contains(err.Error(), "--speed") {
		t.Errorf("a replay of 11 hours gave %v", err)
	}
	if start, err := NewReplay(t.Context(), log, 1, run.Workload{Duration: time.Second}); err != nil || start.Workload.Rate != 2 {
		t.Errorf("the first second gave %+v, %v", start, err)
	}
}
