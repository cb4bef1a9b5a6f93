package loadtest

import (
	"fmt"
	"time"

	"github.com/stampede/stampede/storage/proxy"
	"github.com/stampede/stampede/storage/sandbox"
)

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

// FailDatabase fails every load.
func FailDatabase() Fault { return originFault("database failing", sandbox.OriginFault{Failing: true}) }

// FiniteDatabase makes each instance's loads queue beyond the given number.
func FiniteDatabase(capacity int) Fault {
	return originFault(fmt.Sprintf("database takes %d at once", capacity), sandbox.OriginFault{Capacity: capacity})
}

// KillInstance calls kill, which must end the instance at that index of Plan.Targets.
func KillInstance(index int, kill func() error) Fault {
	return Fault{Label: "instance killed", Only: []int{index}, Kill: kill}
}

// During returns the fault, beginning at the given time and lasting that long.
// With no length it stays until the end.
func (f Fault) During(at, length time.Duration) Fault {
	f.At, f.For = at, length
	return f
}

// On returns the fault, limited to the given indexes of Plan.Targets.
func (f Fault) On(targets ...int) Fault {
	f.Only = targets
	return f
}

func redisFault(label string, link proxy.Link) Fault {
	return Fault{Label: label, Begin: sandbox.Control{Redis: &link}, End: sandbox.Control{Redis: &proxy.Link{}}}
}

func originFault(label string, fault sandbox.OriginFault) Fault {
	return Fault{Label: label, Begin: sandbox.Control{Origin: &fault}, End: sandbox.Control{Origin: &sandbox.OriginFault{}}}
}
