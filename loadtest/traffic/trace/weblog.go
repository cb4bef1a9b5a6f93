package trace

import (
	"bytes"
	"errors"
)

var (
	errNoTimeAndRequest = errors.New(`it has no [time] followed by a "request"`)
	errCutOff           = errors.New("it is cut off")
	errNotARequest      = errors.New("its request is not a method and a target")
)

// webLog reads the common and combined formats of nginx and Apache. Whatever
// comes before the time or after the size is ignored:
//
//	203.0.113.9 - - [01/Mar/2026:09:00:00 +0000] "GET /products/7 HTTP/1.1" 200 512 ...
func webLog() *format {
	var times timeParser
	return &format{name: "an access log", timed: true, parse: func(line []byte, add func(entry)) (err error) {
		before, rest, _ := bytes.Cut(line, []byte(`] "`))
		opening := bytes.LastIndexByte(before, '[')
		if len(rest) == 0 || opening < 0 {
			return errNoTimeAndRequest
		}
		var e entry
		if e.at, err = times.parse(before[opening+1:]); err != nil {
			return err
		}
		request, rest, closed := cutQuoted(rest)
		if !closed || len(rest) < len(" 200") {
			return errCutOff
		}
		method, target, ok := splitRequest(request)
		if !ok {
			return errNotARequest
		}
		e.target, e.write = target, isWrite(method)
		if size, found := bytes.CutPrefix(rest, []byte(" 200 ")); found { // Other answers do not hold the whole value.
			e.bytes, _ = leadingNumber(size)
		}
		add(e)
		return nil
	}}
}

// cutQuoted cuts text at its first quote that no backslash escapes.
func cutQuoted(text []byte) (inside, after []byte, closed bool) {
	for end := 0; ; end++ {
		i := bytes.IndexByte(text[end:], '"')
		if i < 0 {
			return nil, nil, false
		}
		end += i
		if backslashes := end - len(bytes.TrimRight(text[:end], `\`)); backslashes%2 == 0 {
			return text[:end], text[end+1:], true
		}
	}
}

// splitRequest splits a request line, whose protocol may be missing.
func splitRequest(request []byte) (method, target []byte, ok bool) {
	method, target, _ = bytes.Cut(request, []byte(" "))
	if i := bytes.LastIndexByte(target, ' '); bytes.HasPrefix(target[i+1:], []byte("HTTP/")) {
		target = target[:max(i, 0)]
	}
	target = bytes.TrimSpace(target)
	return method, target, isMethod(method) && len(target) > 0
}

func isMethod(word []byte) bool {
	for _, c := range word {
		if (c < 'A' || c > 'Z') && c != '-' {
			return false
		}
	}
	return len(word) >= len("GET")
}

func isWrite(method []byte) bool { return string(method) != "GET" && string(method) != "HEAD" }

// leadingNumber reads up to 18 digits, which cannot overflow.
func leadingNumber(text []byte) (n int64, digits int) {
	for ; digits < min(len(text), 18) && '0' <= text[digits] && text[digits] <= '9'; digits++ {
		n = 10*n + int64(text[digits]-'0')
	}
	return n, digits
}
