package sizing

import (
	"fmt"
	"go/format"
	"strings"
	"time"
)

// config writes the advice as Go, to be pasted.
func (m model) config(advice *Advice, ttl time.Duration) string {
	const defaultTimeout = 10 * time.Second
	var code strings.Builder
	fmt.Fprintf(&code, "products, err := cache.New(cache.Coherent, cache.Config[Product]{\nName: \"products\",\nTTL: %s,", goDuration(ttl))
	if !m.log.Timed {
		code.WriteString(" // not from the log: how long a change may go unseen")
	}
	fmt.Fprintf(&code, "\nRedis: client,\nSource: cache.Source[Product]{Load: loadProduct},\nOptions: cache.Options{MaxMemory: %d << 20", advice.MemoryBytes/mebibyte)
	if timeout := 4 * m.LoadTime; timeout > defaultTimeout {
		fmt.Fprintf(&code, ", Timeout: %s", goDuration(timeout))
	}
	code.WriteString("},\n")
	if m.Capacity > 0 {
		fmt.Fprintf(&code, "AddOns: cache.AddOns{OriginLimit: %d}, // divide by your instances\n", m.Capacity)
	}
	formatted, _ := format.Source([]byte(code.String() + "})")) // It is our own text, and a test compiles it.
	return string(formatted)
}

func goDuration(d time.Duration) string {
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{time.Hour, "time.Hour"}, {time.Minute, "time.Minute"}, {time.Second, "time.Second"}, {time.Millisecond, "time.Millisecond"}} {
		if d == unit.length {
			return unit.name
		} else if d%unit.length == 0 {
			return fmt.Sprintf("%d * %s", d/unit.length, unit.name)
		}
	}
	return fmt.Sprintf("%d * time.Microsecond", d.Microseconds())
}
