package proxy

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestACutLinkFailsUntilItIsHealed(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	p := New()
	defer p.Close()
	url := "http://" + p.Route(server.Listener.Addr().String())
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for _, link := range []Link{{}, {Cut: true}, {Delay: time.Millisecond}} {
		p.Set(link)
		response, err := client.Get(url)
		if (err != nil) != link.Cut {
			t.Fatalf("over %+v the request ended with %v", link, err)
		}
		if err == nil {
			_ = response.Body.Close()
		}
	}
}
