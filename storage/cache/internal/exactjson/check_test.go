package exactjson

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

type (
	Base   struct{ ID int }
	Other  struct{ ID int }
	hidden struct{ Shown string }
	Tree   struct {
		Children []*Tree
		ByName   map[string]Tree
	}
	badTree struct {
		Children []badTree
		secret   int //nolint:unused // Check must find it.
	}
	Loop struct {
		*Loop
		N int
	}

	writeOnly int
	stamp     struct{ time.Time }
	event     struct {
		time.Time
		Name string
	}
	Event               event
	nestedEvent         struct{ Event }
	pointerStamp        struct{ *time.Time }
	genericEvent[T any] struct {
		time.Time
		Detail T
	}
	// Leaf's methods are small enough to be inlined into the methods promoted from them.
	Leaf      struct{ data []byte }
	leafEvent struct {
		Leaf
		Name string
	}
	ownEvent[T any] struct {
		time.Time
		Detail T
	}
	halfOwnEvent struct {
		time.Time
		Name string
	}
	timePointer *time.Time
)

func (w writeOnly) MarshalText() ([]byte, error) { return []byte(strconv.Itoa(int(w))), nil }

func (l *Leaf) MarshalJSON() ([]byte, error)    { return l.data, nil }
func (l *Leaf) UnmarshalJSON(data []byte) error { l.data = data; return nil }

func (e ownEvent[T]) MarshalJSON() ([]byte, error) { return json.Marshal([]any{e.Time, e.Detail}) }
func (e *ownEvent[T]) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{&e.Time, &e.Detail})
}

func (e halfOwnEvent) MarshalJSON() ([]byte, error) { return json.Marshal(e.Name) }

func mustName(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
			return
		}
	}
}

func TestCheckNamesTheField(t *testing.T) {
	mustName(t, Check[struct{ ID, cents int }](), "value.cents:", "unexported")
	mustName(t, Check[badTree](), "exactjson.badTree.secret:")
	mustName(t, Check[map[string][]*struct{ F func() }](), "value[][].F:", "func")
	mustName(t, Check[struct{ *hidden }](), ".hidden:")
	mustName(t, Check[struct{ sync.Mutex }](), ".Mutex.")
	mustName(t, Check[struct{ C chan int }](), ".C:", "chan")
	mustName(t, Check[struct{ Z complex128 }](), ".Z:", "complex")
	mustName(t, Check[struct{ S fmt.Stringer }](), ".S:", "fmt.Stringer")
	mustName(t, Check[error](), "interface")
	mustName(t, Check[Loop](), ".Loop:", "embeds itself")
	mustName(t, Check[struct {
		None [0]func()
		F    func()
	}](), ".F:")

	mustName(t, Check[struct {
		Base
		Other
	}](), ".Other.ID:", "Base.ID")
	mustName(t, Check[struct {
		Base
		ID string
	}](), ".ID:", "Base.ID")
	mustName(t, Check[struct {
		A int `json:"B"`
		B int
	}](), ".B:", "field A")

	mustName(t, Check[map[float64]int](), "[key]:", "float64")
	mustName(t, Check[map[Base]int](), "[key]:")
	mustName(t, Check[map[any]int](), "[key]:")
	mustName(t, Check[map[*time.Time]int](), "[key]:")
	mustName(t, Check[map[writeOnly]int](), "[key]:", "UnmarshalText")
	mustName(t, Check[map[event]int](), "[key].Name:")

	mustName(t, Check[struct{ W writeOnly }](), ".W:", "UnmarshalText")
	mustName(t, Check[event](), ".Name:", "embedded Time")
	mustName(t, Check[*nestedEvent](), ".Event.Name:")
	mustName(t, Check[genericEvent[int]](), ".Detail:")
	mustName(t, Check[leafEvent](), ".Name:", "embedded Leaf")
	mustName(t, Check[halfOwnEvent](), ".Name:", "UnmarshalJSON")
	mustName(t, Check[pointerStamp](), ".Time:", "nil")
	mustName(t, Check[[]struct{ time.Time }](), "[].Time:", "no name")
	mustName(t, Check[timePointer](), "hides the unmarshaler")
}

func TestCheckAcceptsWhatLosesNothing(t *testing.T) {
	for i, err := range []error{
		Check[Tree](),
		Check[any](),
		Check[stamp](),
		Check[ownEvent[string]](),
		Check[map[netip.Addr]big.Int](),
		Check[struct{ hidden }](),
		Check[struct{ ID, Id, URL, Url int }](), //nolint:revive // The decoder prefers the exact name.
		Check[struct {
			_      int
			marker struct{}
			noCopy [0]func()
			mu     sync.Mutex `json:"-"`
			Hook   func()     `json:"-"`
		}](),
	} {
		if err != nil {
			t.Errorf("type %d: %v", i, err)
		}
	}
}
