package exactjson

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
)

// A generator draws types, and values that favour the corners of JSON.
type generator struct{ *rand.Rand }

func pick[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

func (g generator) typ(depth int) reflect.Type {
	if depth == 0 || g.IntN(5) == 0 {
		return reflect.TypeOf(pick[any](g, new(bool), new(int8), new(int64), new(uint64), new(float32), new(float64),
			new(string), new([]byte), new(any), new(json.Number), new(lower), new(level), new(Optional), new(Tree))).Elem()
	}
	switch g.IntN(8) {
	case 0:
		return reflect.PointerTo(g.typ(depth - 1))
	case 1:
		return reflect.SliceOf(g.typ(depth - 1))
	case 2:
		return reflect.ArrayOf(g.IntN(3), g.typ(depth-1))
	case 3:
		return reflect.MapOf(reflect.TypeOf(pick[any](g, "", 0, uint8(0), lower(""))), g.typ(depth-1))
	}
	var fields []reflect.StructField
	for _, name := range []string{"A", "Id", "ID"}[:1+g.IntN(3)] {
		tag := pick(g, "", "", "", "A", "id", "<é>", "a'b") + pick(g, "", ",omitempty", ",omitzero", ",string", ",string,omitempty")
		fields = append(fields, reflect.StructField{Name: name, Type: g.typ(depth - 1), Tag: reflect.StructTag(`json:"` + tag + `"`)})
	}
	if g.IntN(3) == 0 {
		embedded := reflect.TypeOf(pick[any](g, Optional{}, &Optional{}, Base{}, &Base{}))
		fields = append(fields, reflect.StructField{Name: "Embedded", Type: embedded, Anonymous: true})
	}
	return reflect.StructOf(fields)
}

func (g generator) value(t reflect.Type, depth int) reflect.Value {
	v := reflect.New(t).Elem()
	if depth == 0 || g.IntN(6) == 0 {
		return v
	}
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(pick(g, -1, math.MinInt64, g.Int64()))
	case v.CanUint():
		v.SetUint(pick(g, 1, math.MaxUint64, g.Uint64()))
	case v.CanFloat():
		v.SetFloat(pick(g, math.Copysign(0, -1), 1e-6, 1e21, g.NormFloat64(), math.Float64frombits(g.Uint64())))
	case kind == reflect.String:
		v.SetString(pick(g, "12", "-1e5", "null", "a\"\\\n<", "\u2028\ufffd😀", "B", "\xed\xa0\x80", string(rune(g.IntN(200)))))
	case kind == reflect.Interface:
		v.Set(g.value(reflect.TypeOf(pick[any](g, true, 1.5, "", []any{}, map[string]any{}, 1, Base{})), depth-1))
	case kind == reflect.Pointer:
		v.Set(g.value(t.Elem(), depth-1).Addr())
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range g.IntN(3) {
			v.SetMapIndex(g.value(t.Key(), 1), g.value(t.Elem(), depth-1))
		}
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			value.Set(g.value(field.Type, depth-1))
		}
	default:
		if kind == reflect.Slice {
			v.Set(reflect.MakeSlice(t, g.IntN(3), 2))
		}
		for i := range v.Len() {
			v.Index(i).Set(g.value(t.Elem(), depth-1))
		}
	}
	return v
}

func comesBack(data []byte, v reflect.Value) bool {
	back := reflect.New(v.Type())
	return json.Unmarshal(data, back.Interface()) == nil && reflect.DeepEqual(back.Elem().Interface(), v.Interface())
}

// A value is refused or comes back equal. It is refused only if json.Marshal would alter it too.
func TestEveryValueIsKeptOrRefused(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	var kept, rescued, refused int
	for range 2000 {
		typ := g.typ(3)
		write, err := planOf(typ)
		if err != nil {
			continue
		}
		for range 10 {
			v, out := g.value(typ, 6), new(output)
			plain, err := json.Marshal(v.Interface())
			marshalKeeps := err == nil && comesBack(plain, v)
			switch f := write(out, v); {
			case f != nil && marshalKeeps:
				t.Fatalf("%#v is refused, though json.Marshal keeps it: %v", v, f.in(typ))
			case f != nil:
				refused++
			case !comesBack(out.data, v):
				t.Fatalf("%#v does not come back from %s", v, out.data)
			case marshalKeeps:
				kept++
			default:
				rescued++
			}
		}
	}
	t.Logf("%d values kept, %d more that json.Marshal alters, %d refused", kept, rescued, refused)
	if min(kept, rescued, refused) < 200 {
		t.Error("the generator hardly reaches one of the three outcomes")
	}
}
