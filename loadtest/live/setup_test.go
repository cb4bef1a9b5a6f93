package live

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/run"
)

func TestKnobsReadNumbersAsFlagsDo(t *testing.T) {
	s, err := firstSetup(run.DefaultSettings()).with(url.Values{"rate": {"0100"}, "ttl": {" 2.5 "}})
	testbed.Must(t, err)
	testbed.Equal(t, "rate and TTL", fmt.Sprint(s.Values["rate"], s.settings().TTL), "100 2.5s")
	_, err = s.with(url.Values{"rate": {"0x1p8"}})
	testbed.Contains(t, fmt.Sprint(err), "must be a number")
}
