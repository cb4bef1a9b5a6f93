package run

import (
	"net/url"
	"strings"
)

// IDField stands for an id in the URL of an outside endpoint.
const IDField = "{id}"

// URLText is u.String, with each IDField left as it was typed.
func URLText(u *url.URL) string { return strings.ReplaceAll(u.String(), "%7Bid%7D", IDField) }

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
		if name, value, named := strings.Cut(param, "="); value == IDField {
			params = append(params, param)
		} else if named {
			params = append(params, name+"=REDACTED")
		} else {
			params = append(params, "REDACTED")
		}
	}
	u.RawQuery = strings.Join(params, "&")
	return URLText(u)
}
