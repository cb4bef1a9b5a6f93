package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/stampede/stampede/loadtest/run"
)

// The causes with which a runner gives up on a request.
var (
	ErrRunOver     = errors.New("no answer by the end of the run")
	ErrInterrupted = errors.New("given up when the run was stopped")
)

// cacheHeaders are the headers in which a response can say how its cache answered.
var cacheHeaders = []string{"Cache-Status", "X-Cache-Status", "X-Cache"}

// bareOK is a 200 with no cache header. It is a hit if the endpoint turns out to
// mark its misses with 201, and otherwise says nothing.
const bareOK run.Outcome = "bare"

// classify returns how a request ended and, for an error, its cause.
func classify(result *vegeta.Result) (outcome run.Outcome, cause string) {
	code := int(result.Code)
	if code == 0 {
		return transportFailure(result.Error)
	}
	labelled := outcomeFromHeaders(result.Headers)
	switch {
	case code >= 400 && (code != http.StatusNotFound || labelled == ""):
		return run.ServerError, strings.TrimSpace(fmt.Sprintf("%d %s", code, cmp.Or(instanceReason(result), http.StatusText(code))))
	case labelled != "":
		return labelled, ""
	case isWrite(result):
		return run.Write, ""
	case code == http.StatusOK:
		return bareOK, ""
	case code == http.StatusCreated:
		return run.Miss, ""
	case code == http.StatusAccepted:
		return run.Early, ""
	}
	return run.Unlabelled, ""
}

func isWrite(result *vegeta.Result) bool {
	return result.Method == http.MethodPut || result.Method == http.MethodPost || result.Method == http.MethodPatch || result.Method == http.MethodDelete
}

// instanceReason is why one of our own instances failed a request. The body of any other
// service is left unread, because it may hold a secret.
func instanceReason(result *vegeta.Result) string {
	var body struct{ Error string }
	if result.Headers[run.InstanceHeader] == nil || json.Unmarshal(result.Body, &body) != nil {
		return ""
	}
	return run.Reason(body.Error)
}

// transportFailure returns only the kind of an error, because its full text holds the URL,
// which may hold a secret.
func transportFailure(message string) (run.Outcome, string) {
	message = message[strings.LastIndex(message, `": `)+1:]
	for _, cause := range []string{"too many open files", "cannot assign requested address", "no buffer space", ErrInterrupted.Error()} {
		if strings.Contains(message, cause) {
			return run.GeneratorError, cause
		}
	}
	for _, cause := range []string{"connection refused", "connection reset", "broken pipe", "no such host", "EOF", ErrRunOver.Error()} {
		if strings.Contains(message, cause) {
			return run.ServerError, cause
		}
	}
	switch lower := strings.ToLower(message); {
	case strings.Contains(lower, "timeout") || strings.Contains(lower, "deadline"):
		return run.ServerError, "timeout"
	case strings.Contains(lower, "tls"):
		return run.ServerError, "TLS handshake failed"
	}
	return run.ServerError, "no answer"
}

// quoted matches a quoted string in a header. Commas and semicolons inside one are not
// separators.
var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// outcomeFromHeaders returns "" if no header names an outcome. If the response passed
// several caches, a hit in any of them counts as a hit, because the origin was not asked.
func outcomeFromHeaders(header http.Header) (outcome run.Outcome) {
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
				case run.Miss, run.Bypass:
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
func cacheWord(text string) run.Outcome {
	word, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	switch {
	case word == "waited" || word == "early" || word == "bypass":
		return run.Outcome(word)
	case word == "pass":
		return run.Bypass
	case strings.Contains(word, "stale") || word == "updating":
		return run.Stale
	case strings.Contains(word, "miss") || strings.Contains(word, "refresh") || word == "expired" || word == "revalidated":
		return run.Miss // each of these asked the origin
	case strings.Contains(word, "hit"):
		return run.Hit
	}
	return ""
}

// cacheStatusMember reads one cache's entry in RFC 9211's header.
func cacheStatusMember(member string) run.Outcome {
	params := map[string]string{}
	for _, param := range strings.Split(member, ";")[1:] {
		name, value, _ := strings.Cut(strings.TrimSpace(param), "=")
		params[name] = value
	}
	is := func(name string) bool { value, ok := params[name]; return ok && value != "?0" }
	switch {
	case is("hit") && strings.HasPrefix(params["ttl"], "-"):
		return run.Stale
	case is("hit"):
		return run.Hit
	case is("collapsed"):
		return run.Waited
	case params["fwd"] == "bypass" || params["fwd"] == "method":
		return run.Bypass
	case is("fwd"):
		return run.Miss
	}
	return ""
}
