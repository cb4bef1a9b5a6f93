package attack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/loadtest/caches"
	"github.com/stampede/stampede/loadtest/record"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/loadtest/sandbox"
	"github.com/stampede/stampede/loadtest/traffic"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

const (
	// gatherEvery is how often the instances are asked for their origin loads.
	gatherEvery = 250 * time.Millisecond
	// shareEvery takes its place when several instances share a database's capacity, because
	// that is also how each hears of the others' loads.
	shareEvery     = 25 * time.Millisecond
	controlTimeout = 2 * time.Second
)

// Setup says which strategy to load, where, and what goes wrong meanwhile.
type Setup struct {
	Strategy cache.Strategy
	Settings run.Settings
	// Instances are the base URLs of instances, or of load balancers in front of them.
	Instances []string
	Faults    []Fault
	// Proxied allows Redis faults that are not listed in Faults. The proxy adds latency.
	Proxied bool
	// NoGutter leaves out the instances' gutter, if they have one.
	NoGutter bool
}

// Strategy is a Target inside Stampede: one cache strategy, in a sandbox of its
// own on every instance. So it can also count origin loads and outdated reads,
// and inject faults. It serves one arm only.
type Strategy struct {
	Journal
	setup    Setup
	workload run.Workload
	client   *sandbox.Client

	mu      sync.Mutex
	calls   int
	alive   []string // the instances that get requests
	checker record.Checker
	loads   record.OriginLoads
}

// NewStrategy returns the target that setup describes.
func NewStrategy(setup Setup) *Strategy {
	return &Strategy{setup: setup, alive: slices.Clone(setup.Instances)}
}

// Open sets up the sandbox on every instance, and waits for its warm-up.
func (s *Strategy) Open(ctx context.Context, workload run.Workload) error {
	settings := s.setup.Settings
	if err := caches.CheckFor(settings, s.setup.Strategy); err != nil {
		return err
	}
	s.workload = workload
	s.client = sandbox.NewClient(s.setup.Instances, sandbox.Spec{
		ID: catalog.NewScopeName(), Strategy: s.setup.Strategy, Settings: settings, WarmFrom: traffic.FirstID(workload), Keys: workload.Keys, NoGutter: s.setup.NoGutter,
		Capacity: workload.DBCapacity,
		Proxied:  s.setup.Proxied || slices.ContainsFunc(s.setup.Faults, func(f Fault) bool { return f.Begin.Redis != nil }),
	})
	ctx, cancel := context.WithTimeout(ctx, settings.Timeout()+time.Duration(settings.Warm)*(settings.LoadTime+time.Millisecond))
	defer cancel()
	// One URL may be a load balancer, so ask until no new instance turns up.
	for known := -1; known < s.client.Instances(); {
		known = s.client.Instances()
		if err := s.client.SendAll(ctx, sandbox.Control{}); err != nil {
			s.Close()
			return err
		}
	}
	return nil
}

// Close ends the sandbox. An instance that cannot be told ends it after a minute of silence.
func (s *Strategy) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), controlTimeout)
	defer cancel()
	_ = s.client.SendAll(ctx, sandbox.Control{End: true})
}

// Limits implements Target.
func (s *Strategy) Limits() Limits {
	return Limits{Timeout: 2 * s.setup.Settings.Timeout(), LoadTime: s.setup.Settings.LoadTime, BodyBytes: 16 << 10}
}

// Call addresses the instances in turn.
func (s *Strategy) Call(request traffic.Request) vegeta.Target {
	s.mu.Lock()
	s.calls++
	instance := s.alive[s.calls%len(s.alive)]
	s.mu.Unlock()
	call := vegeta.Target{
		Method: http.MethodGet, Header: s.client.Header,
		URL: instance + "/" + string(s.setup.Strategy) + "/" + strconv.FormatInt(request.ID, 10),
	}
	if request.Kind == traffic.OutsideWrite {
		call.URL = instance + sandbox.OutsidePath + strconv.FormatInt(request.ID, 10)
	}
	if request.Kind != traffic.Read {
		call.Method, call.Body = http.MethodPut, []byte(`{"price_cents":`+strconv.Itoa(request.PriceCents)+`}`)
	}
	return call
}

// Observe notes which instance answered, and checks the version that it returned.
func (s *Strategy) Observe(result *vegeta.Result, sample record.Sample) {
	if instance := result.Headers[run.InstanceHeader]; instance != nil {
		s.client.Notice(instance[0])
	}
	if sample.Cause != "" {
		return
	}
	id, _ := strconv.ParseInt(result.URL[strings.LastIndexByte(result.URL, '/')+1:], 10, 64)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case sample.Outside:
		s.checker.OutsideWrite(id, versionIn(result.Body), sample.Answered)
	case sample.Outcome == run.Write:
		s.checker.Write(id, versionIn(result.Body), sample.Answered)
	default:
		s.checker.Read(id, versionIn(result.Body), sample.Sent, sample.Answered)
	}
}

// versionIn returns the version in an item's summary, or 0 for a 404. It does not
// decode the JSON, because that would slow the generator.
func versionIn(summary []byte) int64 {
	_, rest, _ := bytes.Cut(summary, []byte(`"version":`))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	version, _ := strconv.ParseInt(string(digits), 10, 64)
	return version
}

// Accompany injects the faults, and keeps gathering the origin loads.
func (s *Strategy) Accompany(ctx context.Context, began time.Time) {
	s.start(began)
	var faults sync.WaitGroup
	for _, fault := range s.setup.Faults {
		faults.Go(func() { s.inject(ctx, fault) })
	}
	for Sleep(ctx, s.gatherPause()) == nil {
		s.gather(ctx, s.now(), s.workload.Duration)
	}
	faults.Wait()
}

func (s *Strategy) gatherPause() time.Duration {
	if s.workload.DBCapacity > 0 && s.client.Instances() > 1 {
		return shareEvery
	}
	return gatherEvery
}

// gather asks the instances for their origin loads, and counts those up to the
// time until. An instance that fails to report now reports the same loads next time.
func (s *Strategy) gather(ctx context.Context, until, armEnd time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	_ = s.client.SendAll(ctx, sandbox.Control{})

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, event := range s.client.TakeEvents() {
		s.loads.Add(s.offset(event.At), event.Change)
	}
	s.loads.CountUpTo(until, armEnd)
}

// Finish gathers the last loads, and judges the last reads.
func (s *Strategy) Finish(elapsed time.Duration) {
	asked := time.Now()
	s.gather(context.Background(), math.MaxInt64, elapsed)
	silent := s.client.SilentSince(asked)
	for _, heard := range silent {
		s.note("An instance stopped answering after %.1f s; its later origin loads are not counted.", max(s.offset(heard), 0).Seconds())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if killed := len(s.setup.Instances) - len(s.alive); len(silent) > killed {
		s.fail("an instance stopped answering")
	}
	s.checker.Finish()
}

// Describe implements Target.
func (s *Strategy) Describe(arm *run.Arm, elapsed time.Duration) {
	arm.Strategy, arm.Settings, arm.Instances = string(s.setup.Strategy), new(s.setup.Settings), s.client.Instances()
	arm.Name, arm.Totals.Waited = cmp.Or(arm.Name, arm.Strategy), new(arm.Totals.Outcomes[run.Waited])
	arm.Failures = s.client.Failures()
	s.fill(arm, elapsed)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loads.Fill(arm)
	s.checker.Fill(arm)
	arm.Totals.Memory = s.client.Memory()
}

// Control changes the sandbox on the instances at the given indexes of
// Setup.Instances, or on all of them if none is given. It leaves out those that were killed.
func (s *Strategy) Control(ctx context.Context, control sandbox.Control, only ...int) error {
	ctx, cancel := context.WithTimeout(ctx, 2*controlTimeout)
	defer cancel()
	s.mu.Lock()
	alive := slices.Clone(s.alive)
	s.mu.Unlock()
	if len(only) == 0 && len(alive) == len(s.setup.Instances) {
		return s.client.SendAll(ctx, control)
	}
	var err error
	for index, instance := range s.setup.Instances {
		if slices.Contains(alive, instance) && (len(only) == 0 || slices.Contains(only, index)) {
			err = errors.Join(err, s.client.Send(ctx, instance, control))
		}
	}
	return err
}
