//go:build unix

package system

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

// BenchmarkStart times `serve` until it listens, on an empty database.
func BenchmarkStart(b *testing.B) {
	stampede(b)
	for name, backends := range map[string]func(testing.TB) storage.Addresses{
		"embedded": func(testing.TB) storage.Addresses { return storage.Addresses{} },
		"real":     lab.Real,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				empty := backends(b)
				b.StartTimer()
				serve(b, empty, 1)
			}
		})
	}
}

// BenchmarkHTTP times every strategy through one instance on real servers.
// "expired" reads have a TTL of 1 ms, so they miss unless they can share a load.
func BenchmarkHTTP(b *testing.B) {
	for _, profile := range cache.Profiles() {
		b.Run(string(profile.Strategy), func(b *testing.B) {
			for _, operation := range []struct{ name, method, ttl string }{
				{"hit", http.MethodGet, "1h"}, {"expired", http.MethodGet, "1ms"}, {"write", http.MethodPut, "1h"},
			} {
				b.Run(operation.name, func(b *testing.B) {
					host := strings.TrimPrefix(serve(b, lab.Real(b), 1, "--load-time", "0", "--ttl", operation.ttl)[0].URL, "http://")
					benchmarkShapes(b, barrage{host: host, method: operation.method, strategy: profile.Strategy}, operation.name == "hit")
				})
			}
		})
	}
}

func benchmarkShapes(b *testing.B, load barrage, warm bool) {
	const length = 200 * time.Millisecond
	if load.method == http.MethodPut { // on a new Redis, coherent first waits out a lease
		testbed.Expect(b, http.StatusNoContent, http.MethodDelete, fmt.Sprintf("http://%s/%s/99999", load.host, load.strategy), "")
	}
	for _, shape := range []struct {
		size        string
		first, keys int64
	}{
		{"small", 1, 1}, {"small", 1, catalog.SmallItems},
		{"large", catalog.FirstLargeID, 1}, {"large", catalog.FirstLargeID, catalog.LargeItems},
	} {
		load.first, load.keys = shape.first, shape.keys
		b.Run(fmt.Sprintf("%s/keys=%d", shape.size, shape.keys), func(b *testing.B) {
			for pass := 0; pass < 2 && warm && load.strategy != cache.Direct; pass++ { // hybrid loads twice
				load.send(b, int(min(load.keys, 32)), func(sent int64, _ time.Duration) bool { return sent < load.keys })
			}
			for _, connections := range []int{1, 1000} {
				b.Run(fmt.Sprint("connections=", connections), func(b *testing.B) {
					served, refused, took := load.send(b, connections, func(_ int64, took time.Duration) bool { return took < length })
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(served/took.Seconds(), "req/s")
					b.ReportMetric(100*refused/(served+refused), "%refused")
				})
			}
		})
	}
}

// barrage is a closed loop over raw connections, which leaves the CPU to the server.
type barrage struct {
	host, method string
	strategy     cache.Strategy
	first, keys  int64
}

// send cycles through the keys for as long as more says.
func (l barrage) send(b *testing.B, connections int, more func(sent int64, took time.Duration) bool) (served, refused float64, took time.Duration) {
	body := ""
	if l.method == http.MethodPut {
		body = `{"price_cents":120}`
	}
	var conns []net.Conn
	for range connections {
		conn, err := net.Dial("tcp", l.host)
		testbed.Must(b, err)
		defer conn.Close()
		conns = append(conns, conn)
	}
	var sent, failed atomic.Int64
	var clients errgroup.Group
	began := time.Now()
	for _, conn := range conns {
		clients.Go(func() error {
			for answers := bufio.NewReader(conn); more(sent.Load(), time.Since(began)); {
				fmt.Fprintf(conn, "%s /%s/%d HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n%s",
					l.method, l.strategy, l.first+sent.Add(1)%l.keys, l.host, len(body), body)
				answer, err := http.ReadResponse(answers, nil)
				if err != nil {
					return err
				}
				_, _ = io.Copy(io.Discard, answer.Body) // a failure shows in the next read
				answer.Body.Close()
				if answer.StatusCode/100 != 2 {
					failed.Add(1)
				}
			}
			return nil
		})
	}
	testbed.Must(b, clients.Wait())
	return float64(sent.Load() - failed.Load()), float64(failed.Load()), time.Since(began)
}
