package sandbox

import (
	"bytes"
	"cmp"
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

	"github.com/stampede/stampede/loadtest/run"
)

// controlClient ignores proxy variables, as the load itself does.
var controlClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32, IdleConnTimeout: 5 * time.Second}}

// Describe asks a running instance for its backends and settings.
func Describe(ctx context.Context, target string) (info Info, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target+InfoPath, nil)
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

// Client is the runner's end of the protocol: it controls one sandbox on every
// instance behind its targets, and collects their origin loads.
type Client struct {
	// Header leads a request into the sandbox.
	Header  http.Header
	targets []string

	mu        sync.Mutex
	instances map[string]*instance
	events    []LoadEvent
}

// NewClient returns a client for the sandbox that spec describes. The first
// request that reaches an instance sets the sandbox up there.
func NewClient(targets []string, spec Spec) *Client {
	return &Client{Header: http.Header{Header: {spec.Encode()}}, targets: targets, instances: map[string]*instance{}}
}

type instance struct {
	began     time.Time // when its sandbox was set up, by our clock
	memory    run.Memory
	seen      int
	lastHeard time.Time
	target    string // where it was last heard
	inFlight  int64
	fleet     string
	failures  []string
}

// LoadEvent says that a load began (+1) or that loads ended (below 0), by our clock.
type LoadEvent struct {
	At     time.Time
	Change int64
}

// Notice records an instance that answered a request, so that it gets asked for its loads.
func (c *Client) Notice(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.instance(id)
}

func (c *Client) instance(id string) *instance {
	if c.instances[id] == nil {
		c.instances[id] = &instance{}
	}
	return c.instances[id]
}

// Send applies control at one target, and collects the events that come back.
func (c *Client) Send(ctx context.Context, target string, control Control) error {
	control.Seen, control.InFlight = map[string]int{}, map[string]int64{}
	c.mu.Lock()
	for id, known := range c.instances {
		control.Seen[id], control.InFlight[id] = known.seen, known.inFlight
	}
	c.mu.Unlock()
	body, err := json.Marshal(control)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target+ControlPath, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = c.Header.Clone()
	var report Report
	if err := exchange(request, &report); err != nil {
		if errors.Is(err, syscall.ECONNREFUSED) {
			c.endLoadsAt(target)
		}
		return fmt.Errorf("%s: %w", request.URL.Host, err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	from, now := c.instance(report.Instance), time.Now()
	from.lastHeard, from.target = now, target
	from.fleet, from.failures = report.Fleet, report.Failures
	// The instance counts time from the start of its sandbox. Each reply gives an estimate of
	// that start on our clock, which is late by the reply's travel time. So the earliest
	// estimate is the best.
	if began := now.Add(-report.Now); report.Now > 0 && (from.began.IsZero() || began.Before(from.began)) {
		from.began = began
	}
	from.memory = cmp.Or(report.Memory, from.memory) // A sandbox that has ended reports none.
	for i, offset := range report.Events {
		if report.First+i >= from.seen {
			from.seen = report.First + i + 1
			c.addEvent(from, from.began.Add(offset.Abs()), int64(offset/offset.Abs()))
		}
	}
	return nil
}

func (c *Client) addEvent(from *instance, at time.Time, change int64) {
	if from.inFlight+change >= 0 { // otherwise endLoadsAt has ended this load already
		from.inFlight += change
		c.events = append(c.events, LoadEvent{at, change})
	}
}

// endLoadsAt counts the loads of a dead process as ended, because it will never report
// their ends.
func (c *Client) endLoadsAt(target string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, dead := range c.instances {
		if dead.target == target && dead.inFlight > 0 {
			c.addEvent(dead, time.Now(), -dead.inFlight)
		}
	}
}

// SendAll applies control at every instance. A target may be a load balancer, so it sends
// again until each known instance has answered.
func (c *Client) SendAll(ctx context.Context, control Control) error {
	began := time.Now()
	for round := 1; ; round++ {
		failures := make([]error, len(c.targets))
		var sending sync.WaitGroup
		for i, target := range c.targets {
			sending.Go(func() { failures[i] = c.Send(ctx, target, control) })
		}
		sending.Wait()
		// A load balancer picks instances at random. With ten rounds for each instance, a live one
		// is missed about once in 20,000 times.
		if err := errors.Join(failures...); err != nil || len(c.SilentSince(began)) == 0 || round >= 10*c.Instances() {
			return err
		}
	}
}

// SilentSince finds the instances that have not answered since t, and returns when each of
// them last did.
func (c *Client) SilentSince(t time.Time) (lastHeard []time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(c.instances)) {
		if heard := c.instances[id].lastHeard; heard.Before(t) {
			lastHeard = append(lastHeard, heard)
		}
	}
	return lastHeard
}

// Failures returns what the instances have said of their backends, and whether they share them.
func (c *Client) Failures() (failures []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fleets := map[string]bool{}
	for _, known := range c.instances {
		failures, fleets[known.fleet] = append(failures, known.failures...), true
	}
	if delete(fleets, ""); len(fleets) > 1 {
		failures = append(failures, "the targets are not one fleet: they do not all share one Redis and one database")
	}
	slices.Sort(failures)
	return slices.Compact(failures)
}

// Instances is how many instances have answered so far.
func (c *Client) Instances() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.instances)
}

// TakeEvents returns the events that have arrived since the last call.
func (c *Client) TakeEvents() (events []LoadEvent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	events, c.events = c.events, nil
	return events
}
