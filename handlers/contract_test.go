package handlers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/loadtest/sandbox"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

const (
	firstItem = `{"id":1,"version":1,"name":"Item 1","price_cents":100,"final_price_cents":100,"variants":0,"reviews":0,"attributes":0}` + "\n"
	largeItem = `{"id":100001,"version":1,"name":"Item 100001","price_cents":10100,"final_price_cents":9570,"variants":300,"reviews":300,"attributes":300}` + "\n"
	newPrice  = `{"price_cents": 120}`
)

// TestContract seeds each kind of backend once, for all its checks.
func TestContract(t *testing.T) {
	lab.OnBoth(t, func(t *testing.T, addresses storage.Addresses) {
		backends := lab.Open(t, addresses)
		for _, profile := range cache.Profiles() {
			t.Run(string(profile.Strategy), func(t *testing.T) {
				s := newSite(t, backends, profile.Strategy)
				checkReads(t, s, profile.Strategy)
				checkWrites(t, s, profile.Strategy)
			})
		}
		for name, check := range map[string]func(*testing.T, *storage.Backends){
			"outcomes": checkOutcomes, "waiting": checkWaiting, "absent items": checkAbsentItems, "unavailable": checkUnavailable,
			"unconfirmed writes": checkUnconfirmedWrites, "limits": checkLimits, "health": checkHealth, "metrics": checkMetrics,
		} {
			t.Run(name, func(t *testing.T) { check(t, backends) })
		}
	})
}

func outcomeOf(reply testbed.Reply) string { return fmt.Sprint(reply.Status, " ", reply.Cache()) }

// readUntil reads an item until it has the outcome, and wants the same bytes each time.
func readUntil(t *testing.T, url, outcome, body string) {
	t.Helper()
	testbed.Eventually(t, url+" answers "+outcome, func() bool {
		reply := testbed.Get(t, url)
		if reply.Body != body {
			t.Fatalf("%s answered %s, want %s", outcomeOf(reply), reply.Body, body)
		}
		return outcomeOf(reply) == outcome
	})
}

func checkReads(t *testing.T, s site, strategy cache.Strategy) {
	for path, body := range map[string]string{"": firstItem, "/100001": largeItem} {
		cold := testbed.Get(t, s.url+path)
		testbed.Equal(t, "a cold read", outcomeOf(cold), "201 miss")
		testbed.Equal(t, "its body", cold.Body, body)
		testbed.Equal(t, "its type", cold.Header.Get("Content-Type"), "application/json")
		if strategy != cache.Direct {
			readUntil(t, s.url+path, "200 hit", body)
		}
	}
}

func checkWrites(t *testing.T, s site, strategy cache.Strategy) {
	accepted := 200
	if strategy == cache.WriteBehind {
		accepted = 202
	}
	put := func(path, body string, version int64, name string) {
		t.Helper()
		saved := testbed.Expect(t, accepted, "PUT", s.url+path, body)
		testbed.Equal(t, "what "+body+" saved", fmt.Sprint(saved.Version, saved.Name, saved.PriceCents), fmt.Sprint(version, name, 120))
		testbed.Equal(t, "the next read", testbed.Get(t, s.url+path).Body, saved.Body)
	}
	put("/1", newPrice, 2, "Item 1")
	put("/001", `{"price_cents": 120, "name": "Tée \"<1>\""}`, 3, `Tée "<1>"`)
	put("/1", testbed.Get(t, s.url+"/1").Body, 4, `Tée "<1>"`)

	testbed.Expect(t, 404, "GET", s.url+"/20000", "")
	put("/20000", newPrice, 1, "Item 20000")
	for range 2 {
		testbed.Equal(t, "a delete's body", testbed.Expect(t, 204, "DELETE", s.url+"/20000", "").Body, "")
		testbed.Expect(t, 404, "GET", s.url+"/20000", "")
	}
}

func checkOutcomes(t *testing.T, backends *storage.Backends) {
	for outcome, row := range map[string]struct {
		strategy cache.Strategy
		tune     func(*config)
		link     proxy.Link
	}{
		"200 stale":  {strategy: cache.SWR, tune: func(c *config) { c.TTL, c.StaleWhileRevalidate = time.Millisecond, time.Hour }},
		"202 early":  {strategy: cache.Probabilistic, tune: func(c *config) { c.Beta = 1e12 }},
		"201 bypass": {strategy: cache.Simple, tune: func(*config) {}, link: proxy.Link{Cut: true}},
	} {
		s := newSite(t, backends, row.strategy, row.tune)
		s.link.Set(row.link)
		readUntil(t, s.url, outcome, firstItem)
	}
}

// Nothing outside shows that a reader has joined a load, so pairs are sent until one does.
func checkWaiting(t *testing.T, backends *storage.Backends) {
	s := newSite(t, backends, cache.Locked, beforeLoad(func() error { time.Sleep(50 * time.Millisecond); return nil }))
	id := 0
	testbed.Eventually(t, "one of two readers waits for the other", func() bool {
		id++
		url, answered := fmt.Sprint(s.url, "/", id), make(chan testbed.Reply)
		go func() {
			reply, _ := testbed.Send(t.Context(), "GET", url, "")
			answered <- reply
		}()
		ours := testbed.Get(t, url)
		theirs := <-answered
		testbed.Equal(t, "the other reader's body", theirs.Body, ours.Body)
		return outcomeOf(ours) == "200 waited" || outcomeOf(theirs) == "200 waited"
	})
}

func checkAbsentItems(t *testing.T, backends *storage.Backends) {
	s := newSite(t, backends, cache.Simple, func(c *config) { c.NegativeTTL = time.Hour })
	for _, outcome := range []string{"miss", "hit"} {
		reply := testbed.Expect(t, 404, "GET", s.url+"/10001", "")
		testbed.Equal(t, "X-Cache", reply.Cache(), outcome)
		testbed.Equal(t, "the error", reply.Error, "no item has the id 10001")
	}
}

func checkUnavailable(t *testing.T, backends *storage.Backends) {
	shared := catalog.NewScopeName()
	occupied(t, backends, cache.Locked, func(c *config) { c.Name, c.LockTTL, c.Timeout = shared, time.Hour, time.Hour })
	for cause, s := range map[string]site{
		"overloaded":      occupied(t, backends, cache.Simple, func(c *config) { c.OriginLimit, c.Timeout = 1, time.Hour }),
		"waited too long": newSite(t, backends, cache.Locked, func(c *config) { c.Name, c.Timeout = shared, time.Second }),
		"origin down":     newSite(t, backends, cache.Simple, beforeLoad(func() error { return errors.New("origin down") })),
	} {
		reply := testbed.Expect(t, 503, "GET", s.url+"/1", "")
		testbed.Contains(t, reply.Error, cause)
		testbed.Equal(t, "Retry-After", reply.Header.Get("Retry-After"), "1")
		testbed.Equal(t, "committed", reply.Committed, false)
	}
}

func checkUnconfirmedWrites(t *testing.T, backends *storage.Backends) {
	for _, profile := range cache.Profiles() {
		if !profile.UsesRedis() {
			continue
		}
		t.Run(string(profile.Strategy), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, backends, profile.Strategy, func(c *config) { c.Timeout = 3 * time.Second })
			s.link.Set(proxy.Link{Cut: true})
			committed := profile.Promises(cache.DurableWrites) // write-behind refuses instead
			testbed.Equal(t, "PUT committed", testbed.Expect(t, 503, "PUT", s.url+"/1", newPrice).Committed, committed)
			testbed.Equal(t, "the database has the price", testbed.Get(t, s.url+"/1").PriceCents == 120, committed)
			testbed.Equal(t, "DELETE committed", testbed.Expect(t, 503, "DELETE", s.url+"/1", "").Committed, committed)
		})
	}
}

func checkLimits(t *testing.T, backends *storage.Backends) {
	s := newSite(t, backends, cache.Direct)
	padded := func(size int) string { return newPrice + strings.Repeat(" ", size-len(newPrice)) }
	named := func(length int) string { return `{"price_cents": 1, "name": "` + strings.Repeat("é", length) + `"}` }
	for _, row := range []struct {
		status             int
		method, path, body string
		headers            []string
		complaint          string
	}{
		{status: 400, path: "/direct/0", complaint: "the id must be"},
		{status: 400, path: "/direct/-1", complaint: "the id must be"},
		{status: 400, method: "DELETE", path: "/direct/abc", complaint: "the id must be"},
		{status: 404, path: "/direct/9223372036854775807", complaint: "no item has"},
		{status: 400, path: "/direct/9223372036854775808", complaint: "the id must be"},
		{status: 404, path: "/drect/1", complaint: "choose from simple, probabilistic"},
		{status: 404, path: "/direct/1/2", complaint: "no such path"},
		{status: 405, method: "POST", complaint: "PUT"},
		{status: 201, method: "HEAD"},

		{status: 400, method: "PUT", complaint: "must be JSON"},
		{status: 400, method: "PUT", body: `{}`, complaint: "price_cents must be given"},
		{status: 400, method: "PUT", body: `{"price": 1}`, complaint: `unknown field "price"`},
		{status: 400, method: "PUT", body: `{"price_cents": -1}`, complaint: "whole number"},
		{status: 400, method: "PUT", body: `{"price_cents": 1.5}`, complaint: "whole number"},
		{status: 200, method: "PUT", body: `{"price_cents": 1000000000000}`},
		{status: 400, method: "PUT", body: `{"price_cents": 1000000000001}`, complaint: "whole number"},
		{status: 400, method: "PUT", body: newPrice + newPrice, complaint: "goes on after"},
		{status: 400, method: "PUT", body: `{"price_cents": 1, "name": "\u0000"}`, complaint: "NUL"},
		{status: 400, method: "PUT", body: "{\"price_cents\": 1, \"name\": \"\xe9\"}", complaint: "not UTF-8"},
		{status: 200, method: "PUT", body: "\ufeff" + newPrice},
		{status: 200, method: "PUT", body: named(MaxNameLength)},
		{status: 400, method: "PUT", body: named(MaxNameLength + 1), complaint: "name must have"},
		{status: 200, method: "PUT", body: padded(MaxBodyBytes)},
		{status: 413, method: "PUT", body: padded(MaxBodyBytes + 1), complaint: "over 65536 bytes"},

		{status: 201, headers: []string{"Cookie", strings.Repeat("x", MaxHeaderBytes-1024)}},
		{status: 431, headers: []string{"Cookie", strings.Repeat("x", MaxHeaderBytes+16<<10)}}, // net/http allows a buffer more
		{status: 400, headers: []string{sandbox.Header, "nonsense"}, complaint: "malformed"},
		{status: 403, method: "PUT", body: newPrice, headers: []string{"Origin", "http://other.test"}, complaint: "cross-origin"},
		{status: 403, path: sandbox.InfoPath, headers: []string{"Host", "other.test"}, complaint: "--allow-host"},
		{status: 200, path: sandbox.InfoPath, headers: []string{"Host", "LAB.test:8080"}},
	} {
		reply := testbed.Expect(t, row.status, cmp.Or(row.method, "GET"), s.base+cmp.Or(row.path, "/direct/1"), row.body, row.headers...)
		testbed.Contains(t, reply.Error, row.complaint)
	}
}

func checkHealth(t *testing.T, backends *storage.Backends) {
	s := newSite(t, backends, cache.Direct)
	testbed.Contains(t, testbed.Expect(t, 200, "GET", s.base+"/healthz", "").Body, `"ok"`)
	testbed.Contains(t, testbed.Expect(t, 200, "GET", s.base+"/readyz", "").Body, backends.Environment.Database)
}

func checkMetrics(t *testing.T, backends *storage.Backends) {
	s := newSite(t, backends, cache.Memory)
	before := testbed.Metrics(t, s.base)
	for id := 1; id <= 20; id++ {
		for _, path := range []string{"/memory/%d", "/memory/%d?again", "/memory/x%d", "/strategy%d"} {
			_, err := testbed.Send(t.Context(), "GET", s.base+fmt.Sprintf(path, id), "")
			testbed.Must(t, err)
		}
	}
	after := testbed.Metrics(t, s.base)
	if !slices.Equal(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
		t.Errorf("requests changed the set of series: %d, then %d", len(before), len(after))
	}
	for _, series := range []string{
		`stampede_origin_loads_total{strategy="memory"}`,
		`stampede_reads_total{outcome="miss",strategy="memory"}`,
		`stampede_reads_total{outcome="hit",strategy="memory"}`,
	} {
		testbed.Equal(t, series, after[series]-before[series], 20)
	}
}
