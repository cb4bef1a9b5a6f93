package live

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/sandbox"
	"github.com/stampede/stampede/loadtest/traffic"
	"github.com/stampede/stampede/storage/catalog"
)

// The faults that last until they are switched off.
const (
	redisFault    = "redis"
	databaseFault = "database"
)

var faults = map[string]attack.Fault{
	redisFault:    attack.CutRedis(),
	databaseFault: attack.SlowDatabase(time.Second),
}

// steer moves the knobs that the form names.
func steer(w http.ResponseWriter, r *http.Request, run *liveRun) error {
	form, err := readForm(r)
	if err != nil {
		return err
	}
	return run.change(w, func() error {
		before, _ := run.state()
		after, err := before.with(form)
		if err != nil {
			return err
		}
		if after.needsRestart(before) {
			return refuse(http.StatusConflict, "another strategy, number of keys, skew or capacity needs a new run, so that both lanes start cold")
		}
		label := after.changesFrom(before)
		if label == "" {
			return nil
		}
		run.steered = true
		if settings := after.settings(); settings != before.settings() {
			if err := run.control(sandbox.Control{Settings: &settings}); err != nil {
				return err
			}
		}
		workload := after.workload(maxDuration)
		for _, lane := range run.lanes {
			if err := lane.traffic.Steer(workload.Rate, workload.Writes); err != nil {
				return err
			}
			lane.target.Mark(label)
		}
		run.mu.Lock()
		defer run.mu.Unlock()
		run.setup = after
		return nil
	})
}

func expire(w http.ResponseWriter, _ *http.Request, run *liveRun) error {
	return run.change(w, func() error {
		if _, active := run.state(); slices.Contains(active, redisFault) {
			return refuse(http.StatusConflict, "the key cannot be expired while Redis is cut")
		}
		for _, lane := range run.lanes {
			lane.target.Mark("key expired")
		}
		hottest := traffic.FirstID(run.first.workload(maxDuration))
		return run.control(sandbox.Control{Expire: catalog.Keys(hottest, 1)[0]})
	})
}

// writeOutside goes through the lanes' traffic, so that the reads which miss it count as outdated.
func writeOutside(w http.ResponseWriter, _ *http.Request, run *liveRun) error {
	return run.change(w, func() error {
		for _, lane := range run.lanes {
			lane.target.Mark("changed in SQL")
			lane.traffic.WriteOutsideNext()
		}
		return nil
	})
}

func switchFault(w http.ResponseWriter, r *http.Request, run *liveRun) error {
	name := r.PathValue("name")
	fault, known := faults[name]
	if !known {
		return refuse(http.StatusNotFound, "the faults are %s and %s, not %q", redisFault, databaseFault, name)
	}
	form, err := readForm(r)
	if err != nil {
		return err
	}
	on, err := strconv.ParseBool(form.Get("on"))
	if err != nil {
		return refuse(http.StatusBadRequest, "on must be true or false, not %q", form.Get("on"))
	}
	// A control that reports failure may still have taken effect. So the band starts before
	// the fault is sent, and ends only once the repair is confirmed.
	return run.change(w, func() error {
		if on {
			run.markFault(name, true)
			return run.control(fault.Begin)
		}
		if err := run.control(fault.End); err != nil {
			return err
		}
		run.markFault(name, false)
		return nil
	})
}

// markFault begins or ends a fault's band on both lanes.
func (r *liveRun) markFault(name string, on bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch endBands, active := r.faults[name]; {
	case on && !active:
		left, right := r.lanes[0].target.MarkBand(faults[name].Label), r.lanes[1].target.MarkBand(faults[name].Label)
		r.faults[name] = func() { left(); right() }
	case !on && active:
		endBands()
		delete(r.faults, name)
	}
}

// change applies a change and answers the request. Changes are applied one at a time, and
// only while the run lasts.
func (r *liveRun) change(w http.ResponseWriter, apply func() error) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	switch {
	case r.sending.Err() != nil:
		return refuse(http.StatusConflict, "the run has ended")
	case r.changes == maxChanges:
		return refuse(http.StatusTooManyRequests, "a run takes %d changes: start a new one", maxChanges)
	}
	if err := apply(); err != nil {
		return err
	}
	r.changes++
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// control reaches both sandboxes at the same moment.
func (r *liveRun) control(control sandbox.Control) error {
	var failures [2]error
	var lanes sync.WaitGroup
	for i, lane := range r.lanes {
		lanes.Go(func() { failures[i] = lane.target.Control(r.sending, control) })
	}
	lanes.Wait()
	if err := cmp.Or(failures[:]...); err != nil {
		return refuse(http.StatusServiceUnavailable, "the change may not have reached both lanes; if the machine is overloaded, lower the rate (%w)", err)
	}
	return nil
}
