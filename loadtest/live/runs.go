package live

import (
	"net/http"
	"slices"
)

func (p *Page) start(w http.ResponseWriter, r *http.Request) error {
	s, err := firstSetup(p.config.Settings).withRequest(r)
	if err != nil {
		return err
	}
	started, err := p.add(s)
	if err != nil {
		return err
	}
	return answer(w, http.StatusCreated, map[string]string{"id": started.id})
}

// add starts a run if there is room, and forgets the oldest that has ended.
func (p *Page) add(s setup) (*liveRun, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open.Err() != nil {
		return nil, refuse(http.StatusServiceUnavailable, "the service is shutting down")
	}
	if running := slices.DeleteFunc(slices.Clone(p.runs), (*liveRun).ended); len(running) >= maxRuns {
		return nil, refuse(http.StatusTooManyRequests, "%d runs are under way, which is the limit: stop one, or close its page", maxRuns)
	}
	started, err := startRun(p.open, ownURL(p.config.Listener), s, p.timeLimit)
	if err != nil {
		return nil, err
	}
	if len(p.runs) == keptRuns {
		oldest := slices.IndexFunc(p.runs, (*liveRun).ended)
		p.runs = slices.Delete(p.runs, oldest, oldest+1)
	}
	p.runs = append(p.runs, started)
	return started, nil
}

// find returns nil for a run that is unknown or forgotten.
func (p *Page) find(id string) *liveRun {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.runs, func(r *liveRun) bool { return r.id == id }); i >= 0 {
		return p.runs[i]
	}
	return nil
}

// withRun gives handle the run that the path names.
func (p *Page) withRun(handle func(http.ResponseWriter, *http.Request, *liveRun) error) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		found := p.find(r.PathValue("id"))
		if found == nil {
			return refuse(http.StatusNotFound, "no such run: the service keeps only its last %d", keptRuns)
		}
		return handle(w, r, found)
	}
}

func stop(w http.ResponseWriter, _ *http.Request, run *liveRun) error {
	run.finish()
	w.WriteHeader(http.StatusNoContent)
	return nil
}
