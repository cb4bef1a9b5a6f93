package exactjson

import (
	"encoding/json"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
)

func keeps[V any](t *testing.T, value V) V {
	t.Helper()
	data, err := Encode(value)
	if err != nil {
		t.Fatal(err)
	}
	back, err := Decode[V](data)
	if err != nil || !reflect.DeepEqual(back, value) {
		t.Errorf("%#v was written as %s and came back as %#v (error: %v)", value, data, back, err)
	}
	return back
}

func refuses[V any](t *testing.T, value V, parts ...string) {
	t.Helper()
	_, err := Encode(value)
	mustName(t, err, parts...)
}

type (
	Optional struct {
		Tags  []string       `json:"tags,omitempty"`
		Attrs map[string]int `json:",omitempty"`
		Delta float64        `json:",omitempty"`
		Point [2]float64     `json:",omitzero"`
		Level level          `json:",omitzero"`
	}
	level int
	// lower has an unmarshaler and no marshaler.
	lower string
	// parity writes many values alike.
	parity int
	link   struct{ Next *link }
	Empty  struct{}
)

func (l level) IsZero() bool { return l <= 0 }

func (l *lower) UnmarshalText(text []byte) error {
	*l = lower(strings.ToLower(string(text)))
	return nil
}

func (p parity) MarshalText() ([]byte, error)     { return []byte{'0' + byte(p&1)}, nil }
func (p *parity) UnmarshalText(text []byte) error { *p = parity(text[0] - '0'); return nil }

func chain(length int) (head *link) {
	for range length {
		head = &link{head}
	}
	return head
}

func TestEncodeKeepsWhatMarshalAlters(t *testing.T) {
	keeps(t, Optional{Tags: []string{}, Attrs: map[string]int{}, Level: -1})
	keeps(t, struct{ *Optional }{&Optional{}})
	keeps(t, struct{ *Optional }{})
	keeps(t, struct{ N big.Int }{*big.NewInt(7)})
	keeps(t, map[string]big.Int{"n": *big.NewInt(7)})
	keeps(t, struct {
		Spaced, Absent json.RawMessage
		Unset          json.Number
	}{Spaced: json.RawMessage(`{"a": "<b>"}`)})

	minusZero := math.Copysign(0, -1)
	back := keeps(t, Optional{Delta: minusZero, Point: [2]float64{0, minusZero}})
	if !math.Signbit(back.Delta) || !math.Signbit(back.Point[1]) {
		t.Errorf("-0 came back as %v and %v", back.Delta, back.Point[1])
	}
}

func TestEncodeKeepsOrdinaryValues(t *testing.T) {
	day := time.Date(2024, 2, 29, 1, 2, 3, 4, time.UTC)
	keeps(t, "caf\u00e9 \ufffd \u2028 \x00\"\\<")
	keeps(t, []byte("caf\xe9"))
	keeps(t, map[string]any{"a": []any{1.5, "x", nil, true, map[string]any{}}})
	keeps(t, ownEvent[string]{day, "leap"})
	keeps(t, []stamp{{day}})
	keeps(t, map[netip.Addr]*time.Time{netip.MustParseAddr("::1"): &day})
	keeps(t, map[lower]lower{"a": "b"})
	keeps(t, struct{ hidden }{hidden{"x"}})
	keeps(t, (*Base)(nil))
	keeps(t, chain(maxNesting))
	shared := chain(2 * shallow)
	keeps(t, []*link{shared, shared})
}

func TestEncodeNamesWhatWouldDiffer(t *testing.T) {
	type row struct {
		Name  string
		Extra any
		Score float32
	}
	refuses(t, []row{{}, {Name: "caf\xe9"}}, "value[1].Name:", "byte 3", "UTF-8")
	refuses(t, map[string]int{"caf\xe9": 1}, `["caf\xe9"]:`, "UTF-8")
	refuses(t, row{Extra: map[string]any{"qty": 1}}, `row.Extra["qty"]:`, "the int inside")
	refuses(t, row{Extra: Base{}}, ".Extra:", "exactjson.Base")
	refuses(t, row{Extra: []any(nil)}, ".Extra:", "plain nil")
	refuses(t, row{Score: float32(math.NaN())}, ".Score:", "NaN")
	refuses(t, struct{ P **int }{new(*int)}, ".P:", "nil pointer")
	refuses(t, new([]int), "nil pointer")
	refuses(t, struct{ *Empty }{&Empty{}}, ".Empty:", "nil")
	refuses(t, []json.Number{""}, "[0]:", "not a number")
	refuses(t, []json.RawMessage{[]byte("{")}, "[0]:", "did not return JSON")
	refuses(t, []time.Time{time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)}, "[0]:", "year")
	refuses(t, []lower{"a", "B"}, "[1]:", "changes the value")
	refuses(t, map[lower]int{"B": 1}, "[key]:", "changes the value")
	refuses(t, map[parity]int{1: 1, 3: 3}, `["1"]:`, "alike")
	refuses(t, struct{ cents int }{}, ".cents:")
	refuses(t, chain(maxNesting+1), ".Next….Next", "nested")

	ring, list, table := &link{}, []any{nil}, map[string]any{}
	ring.Next, list[0], table["self"] = ring, list, table
	refuses(t, ring, ".Next", "contains itself")
	refuses(t, list, "[0]", "contains itself")
	refuses(t, table, `["self"]`, "contains itself")
}

type order struct {
	ID      int64  `json:"id,string"`
	Note    string `json:"note,omitempty"`
	Placed  time.Time
	Lines   []line
	Labels  map[string]string
	Receipt []byte
}

type line struct {
	SKU, Title string
	Quantity   int
	Price      float64
}

func sampleOrder() order {
	o := order{ID: 7, Placed: time.Unix(1e9, 0).UTC(), Labels: map[string]string{"b": "<2>", "a": "1"}, Receipt: []byte{1, 2}}
	for i := range 20 {
		o.Lines = append(o.Lines, line{"sku-1234", "A kettle, with a \"whistle\" and a long cord", i, math.Pow(97.3, float64(i-5))})
	}
	return o
}

func TestOrdinaryBytesAreThoseOfMarshal(t *testing.T) {
	want, _ := json.Marshal(sampleOrder())
	if got, err := Encode(sampleOrder()); err != nil || string(got) != string(want) {
		t.Errorf("got  %s (error: %v)\nwant %s", got, err, want)
	}
}

func BenchmarkEncode(b *testing.B) {
	o := sampleOrder()
	for i := range o.Lines {
		o.Lines[i].Price = 19.99 // the sample's extreme prices are not typical
	}
	b.Run("exactjson", func(b *testing.B) {
		for b.Loop() {
			_, _ = Encode(o)
		}
	})
	b.Run("Marshal", func(b *testing.B) {
		for b.Loop() {
			_, _ = json.Marshal(o)
		}
	})
}
