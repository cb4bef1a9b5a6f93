package handlers

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

var sameOrigin = http.NewCrossOriginProtection()

// guarded keeps other websites from using a visitor's browser to reach next.
func (s Service) guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.admit(w, r) {
			next.ServeHTTP(w, r)
		}
	})
}

// admit answers 403 to a cross-origin request that would change something, and
// to an unknown Host: a site can point its own name at this machine, and so
// become the same origin.
func (s Service) admit(w http.ResponseWriter, r *http.Request) bool {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	listed := slices.ContainsFunc(s.AllowedHosts, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), host) })
	err := sameOrigin.Check(r)
	if !listed && host != "localhost" && net.ParseIP(host) == nil {
		err = fmt.Errorf("the host %q is not allowed: start the service with --allow-host", host)
	}
	if err != nil {
		writeError(w, http.StatusForbidden, err)
	}
	return err == nil
}
