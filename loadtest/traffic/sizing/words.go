package sizing

import (
	"fmt"
	"strings"
	"time"
)

var shorter = strings.NewReplacer("h0m0s", "h", "m0s", "m", "µs", "us")

// Duration writes 1h for 1h0m0s. Flags read it back.
func Duration(d time.Duration) string { return shorter.Replace(d.String()) }

// Percent writes a share to a tenth of a point, or finer where that would hide
// that it is short of the whole.
func Percent(share float64) string {
	if share > 0.999 && share < 1 {
		return fmt.Sprintf("%.2f%%", min(100*share, 99.99))
	}
	return strings.Replace(fmt.Sprintf("%.1f%%", 100*share), ".0%", "%", 1)
}
