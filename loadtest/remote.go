package loadtest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/stampede/stampede/storage/sandbox"
)

// controlClient ignores proxy variables, as the load itself does.
var controlClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32, IdleConnTimeout: 5 * time.Second}}

// Describe asks a running instance for its backends and settings.
func Describe(ctx context.Context, target string) (info sandbox.Info, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target+sandbox.InfoPath, nil)
	if err == nil {
		err = exchange(request, &info)
	}
	if err == nil && info.Environment.Redis == "" {
		err = errNotStampede
	}
	return info, err
}

var errNotStampede = errors.New("it is not a stampede service; to load any other endpoint use --url")

func exchange[Reply any](request *http.Request, reply *Reply) error {
	response, err := controlClient.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the URL
	}
	defer response.Body.Close()
	body := json.NewDecoder(io.LimitReader(response.Body, 64<<20))
	if response.StatusCode == http.StatusOK {
		if body.Decode(reply) != nil {
			return errNotStampede
		}
		return nil
	}
	var failure struct{ Error string }
	if body.Decode(&failure) != nil || failure.Error == "" {
		return fmt.Errorf("%s: %w", response.Status, errNotStampede)
	}
	return errors.New(failure.Error)
}

// remote is an arm's sandbox on every instance behind its targets.
type remote struct {
	targets []string
	header  string

	mu        sync.Mutex
	instances map[string]*instance
	events    []remoteEvent
}

type instance struct {
	began     time.Time // when its sandbox was set up, by our clock
	seen      int
	lastHeard time.Time
	target    string // where it was last heard
	inFlight  int64
}

type remoteEvent struct {
	at     time.Time
	change int64
}

// notice records an instance that answered a request, so that it gets asked for its loads.
func (r *remote) notice(id string) *instance {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.instances[id] == nil {
		r.instances[id] = &instance{}
	}
	return r.instances[id]
}

// send applies control at one target, and collects the events that come back.
func (r *remote) send(ctx context.Context, target string, control sandbox.Control) error {
	control.Seen = map[string]int{}
	r.mu.Lock()
	for id, known := range r.instances {
		control.Seen[id] = known.seen
	}
	r.mu.Unlock()
	body, err := json.Marshal(control)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target+sandbox.ControlPath, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set(sandbox.Header, r.header)
	var report sandbox.Report
	if err := exchange(request, &report); err != nil {
		if errors.Is(err, syscall.ECONNREFUSED) {
			r.endLoadsAt(target)
		}
		return fmt.Errorf("%s: %w", request.URL.Host, err)
	}

	from, now := r.notice(report.Instance), time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	from.lastHeard, from.target = now, target
	// The quickest reply lines the two clocks up best.
	if began := now.Add(-report.Now); report.Now > 0 && (from.began.IsZero() || began.Before(from.began)) {
		from.began = began
	}
	for i, offset := range report.Events {
		if report.First+i >= from.seen {
			from.seen = report.First + i + 1
			r.addEvent(from, from.began.Add(offset.Abs()), int64(offset/offset.Abs()))
		}
	}
	return nil
}

func (r *remote) addEvent(from *instance, at time.Time, change int64) {
	if from.inFlight+change >= 0 { // otherwise endLoadsAt has ended this load already
		from.inFlight += change
		r.events = append(r.events, remoteEvent{at, change})
	}
}

// endLoadsAt ends the loads of a process that has died, and so never will.
func (r *remote) endLoadsAt(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, dead := range r.instances {
		if dead.target == target && dead.inFlight > 0 {
			r.addEvent(dead, time.Now(), -dead.inFlight)
		}
	}
}

// sendAll applies control at every instance. A target may be a load balancer,
// so it repeats until each instance that it knows of has answered.
func (r *remote) sendAll(ctx context.Context, control sandbox.Control) error {
	began := time.Now()
	for round := 1; ; round++ {
		failures := make([]error, len(r.targets))
		var sending sync.WaitGroup
		for i, target := range r.targets {
			sending.Go(func() { failures[i] = r.send(ctx, target, control) })
		}
		sending.Wait()
		// Ten tries each miss a live instance about once in 20,000 times.
		if err := errors.Join(failures...); err != nil || len(r.silentSince(began)) == 0 || round >= 10*r.count() {
			return err
		}
	}
}

// silentSince returns when each instance that has not answered since t last did.
func (r *remote) silentSince(t time.Time) (lastHeard []time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(r.instances)) {
		if heard := r.instances[id].lastHeard; heard.Before(t) {
			lastHeard = append(lastHeard, heard)
		}
	}
	return lastHeard
}

func (r *remote) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.instances)
}

func (r *remote) takeEvents() (events []remoteEvent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	events, r.events = r.events, nil
	return events
}
