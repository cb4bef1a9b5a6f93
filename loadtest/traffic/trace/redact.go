package trace

import (
	"net/netip"
	"regexp"
	"strings"
	"unicode"
)

// hidden stands for what was taken out.
const hidden = "…"

var (
	userInfo      = regexp.MustCompile(`://[^/\s]*@`)
	pathParameter = regexp.MustCompile(`(;[\w-]+=)[^/;?\s]+`) // as in ;jsessionid=
	query         = regexp.MustCompile(`\?.*`)
	queryInLine   = regexp.MustCompile(`\?\S*`)
	ipv4          = regexp.MustCompile(`\d{1,3}(\.\d{1,3}){3}`)
	maybeIPv6     = regexp.MustCompile(`(?i)\b[0-9a-f]{1,4}(:[0-9a-f]{0,4}){2,7}`)
	authCommand   = regexp.MustCompile(`(?i)("auth"|"requirepass"|"masterauth").*`)
)

// redactKey makes a key fit to be saved and shared.
func redactKey(key string) string {
	key = query.ReplaceAllStringFunc(withoutCredentials(printable(key)), withoutValues)
	key = ipv4.ReplaceAllString(key, hidden)
	key = maybeIPv6.ReplaceAllStringFunc(key, func(found string) string {
		if _, err := netip.ParseAddr(found); err == nil {
			return hidden
		}
		return found
	})
	return shorten(key, 300)
}

// excerpt makes a line fit for the terminal.
func excerpt(line []byte) string {
	text := withoutCredentials(printable(string(line[:min(len(line), 4096)])))
	text = authCommand.ReplaceAllString(text, "$1 "+hidden)
	return shorten(queryInLine.ReplaceAllStringFunc(text, withoutValues), 120)
}

func withoutCredentials(text string) string {
	return pathParameter.ReplaceAllString(userInfo.ReplaceAllString(text, "://"+hidden+"@"), "${1}"+hidden)
}

// withoutValues keeps the names in a query, which starts with its question mark.
func withoutValues(query string) string {
	pairs := strings.Split(query[1:], "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); strings.Trim(value, "=") != "" {
			pairs[i] = name + "=" + hidden
		} else if pair != "" { // A bare word is a value, and so is base64 with its padding.
			pairs[i] = hidden
		}
	}
	return "?" + strings.Join(pairs, "&")
}

// printable keeps text to one line, and from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' {
			return ' '
		}
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func shorten(text string, most int) string {
	if letters := []rune(text); len(letters) > most {
		return string(letters[:most]) + hidden
	}
	return text
}
