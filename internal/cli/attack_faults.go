package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/internal/typed"
	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/fleet"
)

const instanceKilled = "instance-killed"

// faultKinds are what --fault can ask for. Killing needs an instance, so it is filled in later.
var faultKinds = map[string]attack.Fault{
	"redis-cut":     attack.CutRedis(),
	"redis-frozen":  attack.FreezeRedis(),
	"cache-emptied": attack.EmptyCache(),
	"db-slow":       attack.SlowDatabase(time.Second),
	"db-down":       attack.FailDatabase(),
	instanceKilled:  {},
}

// faultFlag is one --fault.
type faultFlag struct {
	kind       string
	at, length time.Duration
}

// UnmarshalText reads KIND@START or KIND@START+LENGTH.
func (f *faultFlag) UnmarshalText(text []byte) (err error) {
	kind, when, timed := strings.Cut(strings.ToLower(strings.Join(strings.Fields(string(text)), "")), "@")
	fault, known := faultKinds[kind]
	if !known {
		return fmt.Errorf("unknown fault %q: choose from %s", kind, strings.Join(slices.Sorted(maps.Keys(faultKinds)), ", "))
	}
	start, length, ends := strings.Cut(when, "+")
	f.kind = kind
	if f.at, err = typed.Duration(start); err == nil && ends {
		f.length, err = typed.Duration(length)
	}
	switch {
	case !timed || err != nil || f.at < 0 || ends && f.length <= 0:
		return fmt.Errorf("%q is not a fault: write redis-cut@10s, or redis-cut@10s+5s for one that ends", text)
	case ends && !fault.Lasts():
		return fmt.Errorf("%s happens once and has no length: write %s@%v", kind, kind, f.at)
	}
	return nil
}

func (f faultFlag) String() string {
	if f.length > 0 {
		return fmt.Sprintf("%s@%v+%v", f.kind, f.at, f.length)
	}
	return fmt.Sprintf("%s@%v", f.kind, f.at)
}

// clashes reports whether two faults would hold one backend at the same time. Ending
// either would then end both.
func (f faultFlag) clashes(other faultFlag) bool {
	a, b := faultKinds[f.kind], faultKinds[other.kind]
	endsBefore := func(first, second faultFlag) bool { return first.length > 0 && first.length < second.at-first.at }
	return a.Lasts() && b.Lasts() && (a.Begin.Redis == nil) == (b.Begin.Redis == nil) && !endsBefore(f, other) && !endsBefore(other, f)
}

// checkFaults needs the workload's final duration, which a replayed log may set.
func (c *attackCmd) checkFaults() error {
	kills := 0
	for i, fault := range c.Fault {
		if fault.at >= c.Workload.Duration {
			return fmt.Errorf("--fault %v would begin after the run, which lasts %v", fault, c.Workload.Duration)
		}
		if earlier := slices.IndexFunc(c.Fault[:i], fault.clashes); earlier >= 0 {
			return fmt.Errorf("--fault %v and %v act on one backend: leave a gap between them", c.Fault[earlier], fault)
		}
		if fault.kind == instanceKilled {
			kills++
		}
	}
	switch {
	case kills == 0:
	case len(c.Target) > 0:
		return errors.New("--fault instance-killed cannot be used with --target: attack kills only instances that it started")
	case c.OneAtATime:
		return errors.New("--fault instance-killed cannot be used with --one-at-a-time: the later strategies would find the instance dead")
	case kills >= c.Instances:
		return fmt.Errorf("--fault instance-killed needs --instances %d or more, so that one is left", kills+1)
	}
	return nil
}

// faults returns the faults that each of so many arms suffers.
func (c *attackCmd) faults(instances fleet.Fleet, arms int) (faults []attack.Fault) {
	for _, flag := range c.Fault {
		fault := faultKinds[flag.kind]
		if flag.kind == instanceKilled {
			last := len(instances) - 1
			fault, instances = attack.KillInstance(last, onLastCall(arms, instances[last].Kill)), instances[:last]
		}
		faults = append(faults, fault.During(flag.at, flag.length))
	}
	return faults
}

// onLastCall lets every arm stop sending to an instance before it is killed. Otherwise
// the slower arms would count errors that the first one is spared.
func onLastCall(calls int, act func() error) func() error {
	var made atomic.Int64
	return func() error {
		if made.Add(1) == int64(calls) {
			return act()
		}
		return nil
	}
}
