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

// bareOK is a 200 with no cache header. It is a hit if the endpoint turns out to
// mark its misses with 201 or 202, and otherwise says nothing.
const bareOK run.Outcome = "bare"

// classify returns how a request ended and, for an error, its cause. labelled is what its
// headers say.
func classify(result *vegeta.Result, labelled run.Outcome) (outcome run.Outcome, cause string) {
	code := int(result.Code)
	if code == 0 {
		return transportFailure(result.Error)
	}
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

// tlsReason matches why a handshake failed. It stops before the next colon, since the
// time that follows there would make each failure a cause of its own.
var tlsReason = regexp.MustCompile(`x509: [^:]{1,200}|tls: [^:]{1,200}$|server gave HTTP response to HTTPS client`)

// transportFailure returns only the kind of an error, because its full text holds the URL,
// which may hold a secret.
func transportFailure(message string) (run.Outcome, string) {
	message = message[strings.LastIndex(message, `": `)+1:]
	for _, cause := range []string{"too many open files", "cannot assign requested address", "no buffer space", ErrInterrupted.Error()} {
		if strings.Contains(message, cause) {
			return run.GeneratorError, cause
		}
	}
	if reason := tlsReason.FindString(message); reason != "" {
		return run.ServerError, "TLS handshake failed: " + reason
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
