package exactjson

import (
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// maxNesting is the deepest nesting that encoding/json reads.
	maxNesting = 10_000
	// shallow is how many references deep a value may go before cycles are looked for.
	shallow = 32
)

// An output is the JSON written so far, and where in the value the writing is.
type output struct {
	data       []byte
	writeZeros bool // ignore omitempty and omitzero
	onTrial    bool // inside a value that will be read back
	nesting    int  // open brackets and braces
	followed   int  // pointers, slices and maps between the root and here
	ancestors  map[reference]bool
}

type reference struct {
	typ     reflect.Type
	address uintptr
	length  int
}

// follow writes the pointer, slice or map v, unless it is already being written.
func (out *output) follow(v reflect.Value, write writer) *fault {
	if out.followed >= shallow {
		here := reference{typ: v.Type(), address: v.Pointer()}
		if v.Kind() == reflect.Slice {
			here.length = v.Len()
		}
		if out.ancestors[here] {
			return faultf("the value contains itself")
		}
		if out.ancestors == nil {
			out.ancestors = map[reference]bool{}
		}
		out.ancestors[here] = true
		defer delete(out.ancestors, here)
	}
	out.followed++
	f := write(out, v)
	out.followed--
	return f
}

func (out *output) open(bracket byte) *fault {
	if out.nesting++; out.nesting > maxNesting {
		return faultf("the value is nested more than %d deep", maxNesting)
	}
	out.data = append(out.data, bracket)
	return nil
}

func (out *output) close(bracket byte) {
	out.nesting--
	out.data = append(out.data, bracket)
}

// separate writes a comma, unless the array or object has only just been opened.
func (out *output) separate() {
	if last := out.data[len(out.data)-1]; last != '[' && last != '{' {
		out.data = append(out.data, ',')
	}
}

// escapes holds what encoding/json writes for each ASCII byte that it escapes.
var escapes = func() (table [utf8.RuneSelf]string) {
	for c := range table {
		if quoted, _ := json.Marshal(string(rune(c))); len(quoted) > len(`"c"`) {
			table[c] = string(quoted[1 : len(quoted)-1])
		}
	}
	return table
}()

// needsEscape says which bytes have an escape. It is quicker to consult than escapes.
var needsEscape = func() (needs [256]bool) {
	for b, escape := range escapes {
		needs[b] = escape != ""
	}
	return needs
}()

func (out *output) string(s string) *fault {
	if !utf8.ValidString(s) {
		return faultf("byte %d of the string is not UTF-8; a []byte can hold it", firstInvalid(s))
	}
	out.data = append(out.data, '"')
	written := 0
	for i := range len(s) {
		if needsEscape[s[i]] {
			out.data = append(append(out.data, s[written:i]...), escapes[s[i]]...)
			written = i + 1
		}
	}
	out.data = append(append(out.data, s[written:]...), '"')
	return nil
}

func firstInvalid(s string) int {
	for i, r := range s {
		if r == utf8.RuneError && !strings.HasPrefix(s[i:], string(utf8.RuneError)) {
			return i
		}
	}
	return -1
}

func (out *output) float(x float64, bits int) *fault {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return faultf("it has no form for %v", x)
	}
	if size := math.Abs(x); size == 0 || 1e-5 < size && size < 1e20 {
		out.data = strconv.AppendFloat(out.data, x, 'f', -1, bits)
		return nil
	}
	// The rare number that may need an exponent is left to encoding/json.
	var number any = x
	if bits == 32 {
		number = float32(x)
	}
	data, _ := json.Marshal(number) // a finite number always encodes
	out.data = append(out.data, data...)
	return nil
}

func (out *output) number(text string) *fault {
	if strings.Trim(text, "0123456789+-.eE") != "" || !json.Valid([]byte(text)) {
		return faultf("the json.Number %.60q is not a number", text)
	}
	out.data = append(out.data, text...)
	return nil
}

func appendInteger(data []byte, v reflect.Value) []byte {
	if v.CanInt() {
		return strconv.AppendInt(data, v.Int(), 10)
	}
	return strconv.AppendUint(data, v.Uint(), 10)
}
