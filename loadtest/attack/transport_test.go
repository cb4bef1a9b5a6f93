package attack

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func get(client *http.Client, url string) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestHeldRequestsAllReachTheServer(t *testing.T) {
	const count = 50 * maxDials
	var arrived sync.WaitGroup
	arrived.Add(count)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived.Done()
		arrived.Wait()
	}))
	defer server.Close()

	client := &http.Client{Transport: newTransport(t.Context(), time.Minute)}
	var requests errgroup.Group
	for range count {
		requests.Go(func() error { return get(client, server.URL) })
	}
	if err := requests.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestAnAnsweredRequestOpensNoConnection(t *testing.T) {
	hold, release := make(chan struct{}), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hold" {
			close(hold)
			<-release
		}
	}))
	defer server.Close()

	transport := newTransport(t.Context(), time.Minute)
	dialed, goOn, outcome := atomic.Bool{}, make(chan struct{}), make(chan error)
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if first := !dialed.Swap(true); first {
			return transport.dial(ctx, network, address)
		}
		close(release) // the first connection comes free while this dial waits its turn
		<-goOn
		conn, err := transport.dial(ctx, network, address)
		outcome <- err
		return conn, err
	}
	client := &http.Client{Transport: transport}
	var first errgroup.Group
	first.Go(func() error { return get(client, server.URL+"/hold") })
	<-hold
	if err := errors.Join(get(client, server.URL), first.Wait()); err != nil {
		t.Fatal(err)
	}
	close(goOn)
	if err := <-outcome; !errors.Is(err, errNotNeeded) {
		t.Fatalf("the second dial ended with %v, want %v", err, errNotNeeded)
	}
}
