package loadtest

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

// cacheHeaders are the ways in which a response can name its outcome.
var cacheHeaders = []string{"Cache-Status", "X-Cache-Status", "X-Cache"}

// bareOK is a 200 with no cache header. It is a hit if the endpoint turns out to
// mark its misses with 201, and otherwise says nothing.
const bareOK Outcome = "bare"

// classify returns how a request ended and, for an error, its cause.
func classify(result *vegeta.Result) (outcome Outcome, cause string) {
	code := int(result.Code)
	if code == 0 {
		return transportFailure(result.Error)
	}
	labelled := outcomeFromHeaders(result.Headers)
	switch {
	case code >= 400 && (code != http.StatusNotFound || labelled == ""):
		return ServerError, strings.TrimSpace(fmt.Sprintf("%d %s", code, http.StatusText(code)))
	case labelled != "":
		return labelled, ""
	case result.Method == http.MethodPut || result.Method == http.MethodPost || result.Method == http.MethodPatch || result.Method == http.MethodDelete:
		return Write, ""
	case code == http.StatusOK:
		return bareOK, ""
	case code == http.StatusCreated:
		return Miss, ""
	case code == http.StatusAccepted:
		return Early, ""
	}
	return Unlabelled, ""
}

// transportFailure reduces an error to its kind: the full text holds the URL,
// which may hold a secret.
func transportFailure(message string) (Outcome, string) {
	message = message[strings.LastIndex(message, `": `)+1:]
	for _, cause := range []string{"too many open files", "cannot assign requested address", "no buffer space", errInterrupted.Error()} {
		if strings.Contains(message, cause) {
			return GeneratorError, cause
		}
	}
	for _, cause := range []string{"connection refused", "connection reset", "broken pipe", "no such host", "EOF", errRunOver.Error()} {
		if strings.Contains(message, cause) {
			return ServerError, cause
		}
	}
	switch lower := strings.ToLower(message); {
	case strings.Contains(lower, "timeout") || strings.Contains(lower, "deadline"):
		return ServerError, "timeout"
	case strings.Contains(lower, "tls"):
		return ServerError, "TLS handshake failed"
	}
	return ServerError, "no answer"
}

// quoted matches a string in a header, whose commas and semicolons separate nothing.
var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// outcomeFromHeaders returns "" if no header names an outcome. Where several
// caches each had their say, one hit means that the origin was spared.
func outcomeFromHeaders(header http.Header) (outcome Outcome) {
	for _, name := range cacheHeaders {
		read := cacheWord
		if name == "Cache-Status" {
			read = cacheStatusMember
		}
		for _, line := range header[name] {
			if strings.Contains(line, `"`) {
				line = quoted.ReplaceAllString(line, `""`)
			}
			for member := range strings.SplitSeq(strings.ToLower(line), ",") {
				switch said := read(member); said {
				case "":
				case Miss, Bypass:
					outcome = said
				default:
					return said
				}
			}
		}
	}
	return outcome
}

// cacheWord reads the values that nginx, Varnish, Squid, CloudFront and this
// service give X-Cache and X-Cache-Status.
func cacheWord(text string) Outcome {
	word, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	switch {
	case word == "waited" || word == "early" || word == "bypass":
		return Outcome(word)
	case word == "pass":
		return Bypass
	case strings.Contains(word, "stale") || word == "updating":
		return Stale
	case strings.Contains(word, "miss") || strings.Contains(word, "refresh") || word == "expired" || word == "revalidated":
		return Miss // each of these asked the origin
	case strings.Contains(word, "hit"):
		return Hit
	}
	return ""
}

// cacheStatusMember reads one cache's entry in RFC 9211's header.
func cacheStatusMember(member string) Outcome {
	params := map[string]string{}
	for _, param := range strings.Split(member, ";")[1:] {
		name, value, _ := strings.Cut(strings.TrimSpace(param), "=")
		params[name] = value
	}
	is := func(name string) bool { value, ok := params[name]; return ok && value != "?0" }
	switch {
	case is("hit") && strings.HasPrefix(params["ttl"], "-"):
		return Stale
	case is("hit"):
		return Hit
	case is("collapsed"):
		return Waited
	case params["fwd"] == "bypass" || params["fwd"] == "method":
		return Bypass
	case is("fwd"):
		return Miss
	}
	return ""
}
