package live

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stampede/stampede/loadtest/report"
	"github.com/stampede/stampede/loadtest/run"
)

// save ends the run, so that no figure is half counted, and writes its report once.
func (p *Page) save(w http.ResponseWriter, _ *http.Request, current *liveRun) error {
	current.finish()
	current.changing.Lock()
	defer current.changing.Unlock()
	if current.saved == "" {
		dir, err := writeReport(p.config.Results, current.record(p.config.Environment))
		if err != nil {
			return fmt.Errorf("the report was not saved: %w", err)
		}
		current.saved = filepath.Base(dir)
	}
	return answer(w, http.StatusOK, linkTo(current.saved))
}

func writeReport(results string, record *run.Run) (dir string, err error) {
	if dir, err = run.NewFolder(results); err != nil {
		return "", err
	}
	if err := errors.Join(record.Save(dir), report.WriteRun(dir, record)); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

// record is an ended run as attack would have saved it.
func (r *liveRun) record(environment run.Environment) *run.Run {
	duration := max(r.lanes[0].Elapsed().Round(run.BucketWidth), run.BucketWidth)
	record := run.New(r.first.command(duration), environment)
	record.Started = r.started.UTC().Truncate(time.Second)
	for _, arm := range r.arms {
		arm.Workload.Duration = duration
		arm.Notes = append(slices.Clone(arm.Notes), r.notes()...)
		record.Arms = append(record.Arms, arm)
	}
	return record
}

// notes say where the run differed from its stated settings and its command.
func (r *liveRun) notes() []string {
	notes := []string{"Run from the live page, which reaches Redis through a proxy; that adds a little latency."}
	if r.steered {
		notes = append(notes, "The controls were moved during the run: the stated workload and settings held only at its start.")
	}
	if marks := r.arms[0].Marks; len(marks) > 0 { // one lane's times, so that a report states them once
		var changes []string
		for _, mark := range marks {
			changes = append(changes, fmt.Sprintf("%s at %.1f s", mark.Label, float64(mark.StartMS)/1000))
		}
		notes = append(notes, "The command does not repeat these changes: "+strings.Join(changes, "; ")+".")
	}
	return notes
}
