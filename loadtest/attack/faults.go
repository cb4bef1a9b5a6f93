package attack

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/loadtest/sandbox"
)

// Fault is something that goes wrong during an arm. It touches only that arm's
// sandbox, or a process that the caller started.
type Fault struct {
	Label string
	At    time.Duration
	// For is how long the fault lasts. With zero, it is never ended.
	For time.Duration
	// Only, if set, limits it to these indexes of Setup.Instances.
	Only []int

	Begin, End sandbox.Control
	// Kill, if set, ends the instances in Only, which then get no more requests.
	Kill func() error
}

// CutRedis closes the arm's connections to Redis and refuses new ones.
func CutRedis() Fault { return redisFault("Redis cut", proxy.Link{Cut: true}) }

// FreezeRedis holds back everything to and from Redis.
func FreezeRedis() Fault { return redisFault("Redis frozen", proxy.Link{Frozen: true}) }

// DelayRedis slows each direction of the link to Redis.
func DelayRedis(delay time.Duration) Fault {
	return redisFault(fmt.Sprintf("Redis +%v", delay), proxy.Link{Delay: delay})
}

// EmptyCache deletes the arm's keys from Redis.
func EmptyCache() Fault { return Fault{Label: "cache emptied", Begin: sandbox.Control{Empty: true}} }

// SlowDatabase adds to every load.
func SlowDatabase(delay time.Duration) Fault {
	return originFault(fmt.Sprintf("database +%v", delay), sandbox.OriginFault{Delay: delay})
}

// FailDatabase fails every load and write.
func FailDatabase() Fault { return originFault("database failing", sandbox.OriginFault{Failing: true}) }

// KillInstance calls kill, which must end the instance at that index of Setup.Instances.
func KillInstance(index int, kill func() error) Fault {
	return Fault{Label: "instance killed", Only: []int{index}, Kill: kill}
}

// During returns the fault, beginning at the given time and lasting that long.
// With no length it stays until the end.
func (f Fault) During(at, length time.Duration) Fault {
	f.At, f.For = at, length
	return f
}

// Lasts reports whether the fault is a state that can be ended, and not a single event.
func (f Fault) Lasts() bool { return f.Begin.Redis != nil || f.Begin.Origin != nil }

// On returns the fault, limited to the given indexes of Setup.Instances.
func (f Fault) On(instances ...int) Fault {
	f.Only = instances
	return f
}

func redisFault(label string, link proxy.Link) Fault {
	return Fault{Label: label, Begin: sandbox.Control{Redis: &link}, End: sandbox.Control{Redis: &proxy.Link{}}}
}

func originFault(label string, fault sandbox.OriginFault) Fault {
	return Fault{Label: label, Begin: sandbox.Control{Origin: &fault}, End: sandbox.Control{Origin: &sandbox.OriginFault{}}}
}

// inject waits for the fault's time, applies it, and ends it when it is over.
func (s *Strategy) inject(ctx context.Context, fault Fault) {
	noteFailure := func(err error) {
		if err != nil && ctx.Err() == nil {
			s.fail("the fault %q did not go as planned: %v", fault.Label, err)
		}
	}
	if Sleep(ctx, fault.At-s.now()) != nil {
		return
	}
	if fault.Kill != nil {
		s.gather(ctx, s.now(), s.workload.Duration) // The instance's record of its loads dies with it.
		s.avoid(fault.Only)
		s.Mark(fault.Label)
		noteFailure(fault.Kill())
		return
	}

	endBand := func() {}
	if fault.Lasts() {
		endBand = s.MarkBand(fault.Label)
	} else {
		s.Mark(fault.Label)
	}
	noteFailure(s.Control(ctx, fault.Begin, fault.Only...))
	if fault.For > 0 && Sleep(ctx, fault.At+fault.For-s.now()) == nil {
		noteFailure(s.Control(ctx, fault.End, fault.Only...))
		endBand()
	}
}

// avoid stops sending to instances, as a load balancer would. The last one keeps its requests.
func (s *Strategy) avoid(instances []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, index := range instances {
		if at := slices.Index(s.alive, s.setup.Instances[index]); at >= 0 && len(s.alive) > 1 {
			s.alive = slices.Delete(s.alive, at, at+1)
		}
	}
}
