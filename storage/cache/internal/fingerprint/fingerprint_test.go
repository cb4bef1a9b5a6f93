package fingerprint

import (
	"encoding/json"
	"encoding/xml"
	"log"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func allDiffer(t *testing.T, prints ...string) {
	t.Helper()
	first, form := map[string]int{}, regexp.MustCompile(`^[A-Za-z0-9_-]{10}$`)
	for i, p := range prints {
		if j, taken := first[p]; taken || !form.MatchString(p) {
			t.Errorf("case %d has the fingerprint %q, malformed or that of case %d", i, p, j)
		}
		first[p] = i
	}
}

type (
	cents   int
	dollars int
	tree    struct {
		Children []*tree
		Planted  time.Time
	}
)

func TestTypesThatDifferAnywhere(t *testing.T) {
	allDiffer(t,
		Of[int](nil), Of[int64](nil), Of[cents](nil), Of[dollars](nil), Of[*int](nil), Of[[]int](nil),
		Of[[1]int](nil), Of[[2]int](nil), Of[map[string]int](nil), Of[map[int]int](nil),
		Of[any](nil), Of[error](nil), Of[tree](nil), Of[time.Time](nil), Of[time.Duration](nil),
		Of[struct{ A int }](nil), Of[struct{ B int }](nil), Of[struct{ a int }](nil),
		Of[struct{ A, B int }](nil), Of[struct{ B, A int }](nil),
		Of[struct{ cents }](nil), Of[struct{ cents cents }](nil),
		Of[struct {
			A int `json:"a"`
		}](nil),
	)
}

// Each function stands for a build with its own version of one named type.
func TestOneNameInSeveralBuilds(t *testing.T) {
	older := func() string {
		type user struct{ Friends []user }
		return Of[map[string]*user](nil)
	}
	rebuilt := func() string {
		type user struct{ Friends []user }
		return Of[map[string]*user](nil)
	}
	newer := func() string {
		type user struct {
			Friends []user
			Banned  bool
		}
		return Of[map[string]*user](nil)
	}
	allDiffer(t, older(), newer())
	if older() != rebuilt() {
		t.Error("the same type has two fingerprints")
	}
}

type loud string

func (l loud) MarshalText() ([]byte, error) { return []byte(strings.ToUpper(string(l))), nil }

func TestAMarshalerCounts(t *testing.T) {
	marshaling := reflect.TypeFor[loud]()
	with := Of[loud](nil)
	type loud string
	if plain := reflect.TypeFor[loud](); nameOf(plain) != nameOf(marshaling) {
		t.Fatalf("%v and %v should differ only in their methods", plain, marshaling)
	}
	allDiffer(t, with, Of[loud](nil))
}

type options struct{ level int }

type codec struct {
	name    string
	indent  bool
	key     []byte
	options *options
	marshal func(any) ([]byte, error)
	inner   any
}

func (*codec) Encode() {}
func (*codec) Decode() {}

type versioned struct{ registry map[string]string }

func (v versioned) Version() string { return v.registry["version"] }

func version(v string) versioned { return versioned{map[string]string{"version": v}} }

func TestCodecsThatDifferAnywhere(t *testing.T) {
	var prints []string
	for _, c := range []any{
		nil, options{}, (*codec)(nil), &codec{}, &codec{name: "a"}, &codec{indent: true},
		&codec{key: []byte{1}}, &codec{key: []byte{2}}, &codec{options: &options{1}}, &codec{options: &options{2}},
		&codec{marshal: json.Marshal}, &codec{marshal: xml.Marshal},
		&codec{inner: &codec{}}, &codec{inner: &codec{name: "a"}},
		version("1"), version("2"), new(version("3")), new(version("4")),
		&codec{inner: version("1")}, &codec{inner: version("2")},
	} {
		prints = append(prints, Of[int](c))
	}
	allDiffer(t, prints...)
}

type busyCodec struct {
	codec
	mu      sync.Mutex
	calls   atomic.Int64
	scratch []byte
	logger  *log.Logger
}

func TestAddressesAndWorkingStateDoNotCount(t *testing.T) {
	build := func() *busyCodec {
		c := &busyCodec{codec: codec{options: &options{1}}, logger: log.New(os.Stderr, "", 0)}
		c.inner = c
		return c
	}
	fresh, used := build(), build()
	used.mu.Lock()
	defer used.mu.Unlock()
	used.calls.Add(1)
	used.scratch = []byte("left over")
	used.logger.SetOutput(os.Stdout)
	if Of[int](fresh) != Of[int](used) {
		t.Error("a codec's fingerprint changes with its use")
	}
}

// A change to this value makes every user's cache start cold.
func TestTheSameInEveryProcessAndBuild(t *testing.T) {
	const want = "14_mxl0TZ7"
	if got := Of[tree](&codec{name: "a", options: &options{1}, marshal: json.Marshal}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
