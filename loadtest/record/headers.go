package record

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stampede/stampede/loadtest/run"
)

// cacheHeader is a header in which a cache says how it answered.
type cacheHeader struct {
	name string // as net/http spells it
	// read gets one member of the header's list, in lower case.
	read func(member string) run.Outcome
}

// cacheHeaders go from the caches that usually stand nearest the user to those nearest the origin.
var cacheHeaders = []cacheHeader{
	{"Cf-Cache-Status", cacheWord},
	{"Akamai-Cache-Status", cacheWord},
	{"Cdn-Cache", cacheWord},
	{"X-Vercel-Cache", cacheWord},
	{"Cache-Status", cacheStatusMember},
	{"X-Varnish", varnishIDs},
	{"X-Varnish-Cache", cacheWord},
	{"X-Cache-Status", cacheWord},
	{"X-Proxy-Cache", cacheWord},
	{"X-Fastcgi-Cache", cacheWord},
	{"X-Nginx-Cache", cacheWord},
	{"X-Litespeed-Cache", cacheWord},
	{"X-Kinsta-Cache", cacheWord},
	{"Apisix-Cache-Status", cacheWord},
	{"X-Cache", cacheWord},
	{"X-Nextjs-Cache", cacheWord},
	{"X-Magento-Cache-Debug", cacheWord},
	{"X-Drupal-Cache", cacheWord},
	{"X-Drupal-Dynamic-Cache", cacheWord},
	{"X-Rack-Cache", cacheTrace},
	{"X-Symfony-Cache", cacheTrace},
}

// quoted matches a quoted string in a header. Commas and semicolons inside one are not
// separators.
var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// outcomeFromHeaders returns how the caches answered, and the header that says so. Both are
// empty if none does.
//
// A cache stores the headers of those behind it, and replays them with every hit. So the
// reading goes from the outside in, and stops at the first cache that did not pass the
// request on.
func outcomeFromHeaders(header http.Header, latency time.Duration) (outcome run.Outcome, name string) {
	outcome, name = outermostAnswer(header)
	if outcome == run.Hit || outcome == run.Stale {
		return outcome, name
	}
	// An answer that is older than its request came out of a cache, whatever else it says.
	first, _, _ := strings.Cut(header.Get(run.AgeHeader), ",")
	if age, err := strconv.ParseUint(strings.TrimSpace(first), 10, 64); err == nil && float64(age) > latency.Seconds() {
		return run.Hit, run.AgeHeader
	}
	return outcome, name
}

func outermostAnswer(header http.Header) (outcome run.Outcome, name string) {
	for _, known := range cacheHeaders {
		list := strings.ToLower(strings.Join(header[known.name], ","))
		if list == "" {
			continue
		}
		if strings.Contains(list, `"`) {
			list = quoted.ReplaceAllString(list, `""`)
		}
		// Each cache adds its member at the end, so the last one is nearest the user.
		for _, member := range slices.Backward(strings.Split(list, ",")) {
			switch said := known.read(strings.TrimSpace(member)); said {
			case "":
			case run.Miss, run.Bypass:
				outcome, name = said, known.name
			default:
				return said, known.name
			}
		}
	}
	return outcome, name
}

// cacheWord reads the words that most caches share, such as HIT, TCP_MISS or "Hit from cloudfront".
func cacheWord(member string) run.Outcome {
	word, _, _ := strings.Cut(member, " ")
	switch {
	case word == "waited" || word == "early" || word == "bypass":
		return run.Outcome(word)
	case word == "pass" || word == "dynamic" || word == "uncacheable" || word == "notcacheable" || word == "config_nocache":
		return run.Bypass
	case strings.Contains(word, "stale") || word == "updating":
		return run.Stale
	case strings.Contains(word, "miss") || strings.Contains(word, "refresh") || word == "expired" || word == "revalidated":
		return run.Miss // Each of these asked the origin.
	case strings.Contains(word, "hit") || word == "prerender":
		return run.Hit
	}
	return ""
}

// varnishIDs reads the id of this request, which on a hit is followed by that of the
// request that filled the cache.
func varnishIDs(member string) run.Outcome {
	switch len(strings.Fields(member)) {
	case 1:
		return run.Miss
	case 2:
		return run.Hit
	}
	return ""
}

// cacheTrace reads one step of what Rack::Cache or Symfony's HttpCache did. There "stale"
// means that the origin was asked. Symfony may put the request in front, or join steps
// with slashes.
func cacheTrace(member string) run.Outcome {
	member, _, _ = strings.Cut(member, ";") // The fragments of a page follow.
	step, _, _ := strings.Cut(member[strings.LastIndexByte(member, ' ')+1:], "/")
	switch step {
	case "fresh":
		return run.Hit
	case "stale-while-revalidate", "stale-if-error":
		return run.Stale
	case "miss", "stale", "reload":
		return run.Miss
	case "pass":
		return run.Bypass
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
