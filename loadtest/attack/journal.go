package attack

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stampede/stampede/loadtest/run"
)

// stillOpen is the end time of a band that has not ended yet.
const stillOpen = -1

// Journal records what was done to an arm while it ran: marks on its time
// axis, and notes for the reader of its report.
type Journal struct {
	mu       sync.Mutex
	began    time.Time
	marks    []run.Mark
	notes    []string
	failures []string
}

// Mark labels the present moment.
func (j *Journal) Mark(label string) {
	now := j.now().Milliseconds()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.marks = append(j.marks, run.Mark{Label: label, StartMS: now, EndMS: now})
}

// MarkBand labels the time from now until end is called, or until the arm ends.
func (j *Journal) MarkBand(label string) (end func()) {
	now := j.now()
	j.mu.Lock()
	defer j.mu.Unlock()
	index := len(j.marks)
	j.marks = append(j.marks, run.Mark{Label: label, StartMS: now.Milliseconds(), EndMS: stillOpen})
	return func() {
		now := j.now()
		j.mu.Lock()
		defer j.mu.Unlock()
		j.marks[index].EndMS = now.Milliseconds()
	}
}

func (j *Journal) note(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.notes = append(j.notes, fmt.Sprintf(format, args...))
}

// fail records something that went wrong unasked, and so spoils the arm.
func (j *Journal) fail(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failures = append(j.failures, fmt.Sprintf(format, args...))
}

func (j *Journal) start(began time.Time) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.began = began
}

// offset places t on the arm's time axis. Until the arm starts, every time is 0.
func (j *Journal) offset(t time.Time) time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	return t.Sub(cmp.Or(j.began, t))
}

func (j *Journal) now() time.Duration { return j.offset(time.Now()) }

func (j *Journal) fill(arm *run.Arm, elapsed time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	arm.Marks, arm.Notes = slices.Clone(j.marks), append(arm.Notes, j.notes...)
	arm.Failures = append(arm.Failures, j.failures...)
	for i, mark := range arm.Marks {
		if mark.EndMS == stillOpen {
			arm.Marks[i].EndMS = max(elapsed.Milliseconds(), mark.StartMS)
		}
	}
}
