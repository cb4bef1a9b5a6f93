package attack

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// maxDials is how many connections are being opened at once. Left alone,
	// net/http opens one for every request that finds none idle, even if one comes
	// free a moment later. After a pause that is thousands, whose cost delays the
	// next requests, which open more.
	maxDials = 4
	// slowDial is when a dial stops counting: it waits for the network, not the CPU.
	slowDial = time.Millisecond
	// idleTimeout closes the connections that a stall has left behind.
	idleTimeout = 10 * time.Second
)

var errNotNeeded = errors.New("the request was answered over another connection")

// transport gives every open request a connection of its own, so that none
// queues behind a slow answer, which would hide a stampede.
type transport struct {
	*http.Transport
	ctx     context.Context // ends every request; Vegeta gives them none
	dialing chan struct{}
}

// answeredKey leads from a dial to whether its request is over, an *atomic.Bool.
type answeredKey struct{}

func newTransport(ctx context.Context, timeout time.Duration) *transport {
	t := &transport{ctx: ctx, dialing: make(chan struct{}, maxDials)}
	t.Transport = &http.Transport{
		DialContext: t.dial, MaxIdleConnsPerHost: maxOpenRequests, IdleConnTimeout: idleTimeout,
		ResponseHeaderTimeout: timeout, DisableCompression: true, ForceAttemptHTTP2: true,
	}
	return t
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var answered atomic.Bool
	defer answered.Store(true)
	return t.Transport.RoundTrip(request.WithContext(context.WithValue(t.ctx, answeredKey{}, &answered)))
}

func (t *transport) dial(ctx context.Context, network, address string) (net.Conn, error) {
	t.dialing <- struct{}{}
	slow := time.AfterFunc(slowDial, func() { <-t.dialing })
	defer func() {
		if slow.Stop() {
			<-t.dialing
		}
	}()
	if ctx.Value(answeredKey{}).(*atomic.Bool).Load() {
		return nil, errNotNeeded
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}
