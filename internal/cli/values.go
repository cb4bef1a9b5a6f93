package cli

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/stampede/stampede/internal/typed"
)

// parseRate reads requests per second: 500, or as Vegeta spells it, 500/s or 50/100ms.
func parseRate(text string) (float64, error) {
	count, unit, per := strings.Cut(text, "/")
	n, err := typed.Number(count)
	period := time.Second
	if unit = strings.TrimSpace(unit); per && err == nil {
		if period, err = typed.Duration(unit); err != nil && unit != "" && unicode.IsLetter(rune(unit[0])) {
			period, err = typed.Duration("1" + unit)
		}
	}
	if err != nil || period <= 0 {
		return 0, fmt.Errorf("%q is not a rate: write 500, 500/s or 50/100ms", text)
	}
	return n / period.Seconds(), nil
}

// parseShare reads 0.01 or 1%.
func parseShare(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	share, err := typed.Number(number)
	if percent {
		share /= 100
	}
	if err != nil || !(share >= 0 && share <= 1) {
		return 0, fmt.Errorf("%q is not a share: write a number from 0 to 1, or a percentage such as 10%%", text)
	}
	return share, nil
}

// parseURL reads an HTTP URL whose scheme, or host before a port, may be left out.
func parseURL(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, ":") {
		text = "127.0.0.1" + text
	}
	if scheme, _, found := strings.Cut(text, "://"); !found || strings.ContainsAny(scheme, "/?") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err == nil && u.Port() != "" {
		_, err = strconv.ParseUint(u.Port(), 10, 16)
	}
	// A host that ends in a colon is a mistyped scheme, as in http:/host.
	if err != nil || u.Hostname() == "" || strings.HasSuffix(u.Host, ":") || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("not an HTTP URL: write http://host:port/path") // the text may hold a secret
	}
	return u, nil
}

// parseHeaders reads "Name: value" lines. Its errors never repeat a value.
func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for i, line := range lines {
		name, value, found := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf(`--header number %d is not of the form "Name: value"`, i+1)
		}
		header.Add(name, value)
	}
	return header, nil
}
