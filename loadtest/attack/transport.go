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
	// maxDials limits how many connections are being opened at once. By default net/http opens
	// one for every request that finds none idle, even if one comes free a moment later. After
	// a pause that makes thousands. Opening them delays the next requests, which then open
	// still more.
	maxDials = 4
	// slowDial is the time after which a dial no longer counts towards maxDials. By then it is
	// waiting for the network, and costs no CPU.
	slowDial = time.Millisecond
	// idleTimeout closes the connections that a stall has left behind.
	idleTimeout = 10 * time.Second
)

var errNotNeeded = errors.New("the request was answered over another connection")

// transport gives every open request a connection of its own, so that none
// queues behind a slow answer, which would hide a stampede.
type transport struct {
	*http.Transport
	ctx     context.Context // for every request, since Vegeta gives its requests no context
	dialing chan struct{}
}

// answeredKey is the context key of an *atomic.Bool, which tells a dial that its request
// has already been answered.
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
