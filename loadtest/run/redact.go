package run

import (
	"net/url"
	"strings"
)

// RedactURL removes what may be secret from a URL: its user, password, fragment
// and the values of its query.
func RedactURL(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	u.User, u.Fragment = nil, ""
	var params []string
	for param := range strings.FieldsFuncSeq(u.RawQuery, func(r rune) bool { return r == '&' }) {
		if name, _, named := strings.Cut(param, "="); named {
			params = append(params, name+"=REDACTED")
		} else {
			params = append(params, "REDACTED")
		}
	}
	u.RawQuery = strings.Join(params, "&")
	return u.String()
}
