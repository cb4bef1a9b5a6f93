package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/run"
)

// outsideFlags are the only ones that mean anything with --url, and idFlags need an id in it.
var (
	outsideFlags = []string{"url", "header", "rate", "clients", "duration", "one-at-a-time", "out"}
	idFlags      = []string{"keys", "zipf", "seed"}
)

// checkOutside is check for an attack on the user's own endpoints.
func (c *attackCmd) checkOutside(typed []string) error {
	if len(c.Strategies) > 0 {
		return errors.New("--url replaces the strategies: give one or the other")
	}
	hasID := false
	for i, address := range c.URL {
		u, err := parseURL(address)
		if err != nil {
			return fmt.Errorf("--url: %w", err)
		}
		u.Fragment = "" // It is never sent.
		c.URL[i] = run.URLText(u)
		hasID = hasID || strings.Contains(c.URL[i], run.IDField)
	}
	for _, flag := range typed {
		switch {
		case !slices.Contains(idFlags, flag) && !slices.Contains(outsideFlags, flag):
			return fmt.Errorf("--%s cannot be used with --url, which only sends GETs to an endpoint of your own", flag)
		case slices.Contains(idFlags, flag) && !hasID:
			return fmt.Errorf("--%s needs %s in the path or query of --url", flag, run.IDField)
		}
	}
	_, err := parseHeaders(c.Header)
	return err
}

func (c *attackCmd) reachOutside(ctx context.Context) error {
	for _, address := range c.URL {
		if err := reachable(ctx, address); err != nil {
			return fmt.Errorf("--url: %w", err)
		}
	}
	return nil
}

// reachable checks that the address accepts connections, with TLS if it asks for that. It
// sends no request, because that would warm the cache that is to be measured.
func reachable(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	u, _ := url.Parse(address) // It was checked already.
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err != nil {
		return err
	}
	defer conn.Close()
	if u.Scheme != "https" {
		return nil
	}
	if err := tls.Client(conn, &tls.Config{ServerName: u.Hostname()}).HandshakeContext(ctx); err != nil {
		return fmt.Errorf("the TLS handshake with %s failed: %w", u.Host, err)
	}
	return nil
}

func (c *attackCmd) outsideName(i int) string {
	if len(c.URL) == 1 {
		return "url"
	}
	return fmt.Sprint("url-", i+1)
}

func (c *attackCmd) outsidePlans() (plans []attack.Plan) {
	header, _ := parseHeaders(c.Header) // It was checked already.
	for i, address := range c.URL {
		plans = append(plans, attack.Plan{Name: c.outsideName(i), Target: &attack.URL{Address: address, Header: header}, Workload: c.Workload})
	}
	return plans
}

func (c *attackCmd) announceOutside() {
	for i, address := range c.URL {
		target := attack.URL{Address: address}
		fmt.Printf("Loading %s as %s: %s.\n", run.RedactURL(address), c.outsideName(i), target.Workload(c.Workload))
	}
}

// outsideWords repeat --url and --header, without their secrets.
func (c *attackCmd) outsideWords() (words []string) {
	for _, address := range c.URL {
		words = append(words, "--url", run.RedactURL(address))
	}
	header, _ := parseHeaders(c.Header) // It was checked already.
	for _, name := range slices.Sorted(maps.Keys(header)) {
		words = append(words, "--header", name+": REDACTED")
	}
	return words
}

// outsideFailure names each endpoint that was never reached.
func outsideFailure(arms []run.Arm) (err error) {
	for _, arm := range arms {
		switch answers := arm.Totals.Requests - arm.Totals.Codes[0]; answers {
		case 0:
			causes := slices.Sorted(maps.Keys(arm.Totals.Errors))
			err = errors.Join(err, fmt.Errorf("%s: no request got an answer (%s)", arm.URL, strings.Join(causes, ", ")))
		case arm.Totals.Redirects():
			err = errors.Join(err, fmt.Errorf("%s: every answer was a redirect, and none is followed: give --url the address that they lead to", arm.URL))
		}
	}
	return err
}
