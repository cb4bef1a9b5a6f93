package run_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/stampede/stampede/loadtest/run"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestFlagsNameOnlyWhatDiffersFromTheDefaults(t *testing.T) {
	settings := run.DefaultSettings()
	equal(t, "the defaults", settings.String(), "TTL 3s, load time 500ms")
	settings.LoadTime, settings.Jitter, settings.Bloom = 0, 0.00001, true
	equal(t, "settings", settings.Flags(), []string{"--load-time", "0s", "--jitter", "0.00001", "--bloom"})

	workload := run.DefaultWorkload()
	workload.Rate, workload.Clients, workload.AbsentKeys = 0, 8, 3
	equal(t, "a closed loop", workload.Flags(), []string{"--clients", "8", "--absent-keys", "3"})
}

func TestRangesComeFromTheTags(t *testing.T) {
	for want, change := range map[string]func(*run.Settings){
		"<nil>": func(s *run.Settings) { s.TTL, s.LoadTime = time.Millisecond, time.Minute },
		"--load-time must be at least 0 and at most 1m, not 1h0m0s": func(s *run.Settings) { s.LoadTime = time.Hour },
		"--beta must be above 0, not 0":                             func(s *run.Settings) { s.Beta = 0 },
		"--beta must be above 0, not NaN":                           func(s *run.Settings) { s.Beta = math.NaN() },
		"--beta must be above 0, not +Inf":                          func(s *run.Settings) { s.Beta = math.Inf(1) },
	} {
		settings := run.DefaultSettings()
		change(&settings)
		equal(t, "the error", fmt.Sprint(settings.CheckRanges()), want)
	}
}

func TestBursts(t *testing.T) {
	for name, row := range map[string]struct {
		missesOf100 []int64
		lengths     []int
	}{
		"two, with their edges": {[]int64{100, 100, 2, 0, 10, 100, 0}, []int{3, 2}},
		"a share that wavers":   {[]int64{40, 20, 40, 20, 40}, []int{5}},
		"a steady trickle":      {[]int64{10, 20, 10}, nil},
	} {
		var buckets []run.Bucket
		for _, misses := range append(row.missesOf100, make([]int64, 20)...) { // The rest of the run is calm.
			buckets = append(buckets, run.Bucket{Outcomes: map[run.Outcome]int64{run.Miss: misses, run.Hit: 100 - misses}})
		}
		var lengths []int
		for _, burst := range run.Bursts(buckets) {
			lengths = append(lengths, len(burst))
		}
		equal(t, name, lengths, row.lengths)
	}
}

func TestASavedRunDecodesUnchanged(t *testing.T) {
	saved, dir := run.New("stampede attack", run.Environment{Redis: run.Embedded}), t.TempDir()
	saved.Arms = []run.Arm{{Name: "../a", Settings: new(run.DefaultSettings()), Workload: run.DefaultWorkload()}, {Name: "a"}}
	equal(t, "saving", saved.Save(dir), nil)
	equal(t, "the arms' names", saved.Arms[0].Name+" "+saved.Arms[1].Name, "a a-2")
	file, err := os.Open(filepath.Join(dir, run.File))
	equal(t, "opening", err, nil)
	defer file.Close()
	decoded, err := run.Decode(file)
	equal(t, "decoding", err, nil)
	equal(t, "the run", decoded, saved)
}
