package exactjson

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// A field is a member of a JSON object, or an embedded struct whose fields
// are members of the same object.
type field struct {
	index    int
	step     string // its step in a path, such as ".Name"
	label    string // its JSON name, quoted, and a colon
	write    writer // nil for an embedded struct
	omit     func(reflect.Value) bool
	embedded []field
}

// An object is what is known of one JSON object while its fields are planned.
type object struct {
	owners    map[string]string // the Go field that has each JSON name
	embedding []reflect.Type    // the structs that are being flattened into it
}

func (p planner) structWriter(t reflect.Type) (writer, *fault) {
	fields, f := p.fieldsOf(t, "", object{owners: map[string]string{}})
	return func(out *output, v reflect.Value) *fault {
		if f := out.open('{'); f != nil {
			return f
		}
		f := out.fields(fields, v, out.writeZeros)
		out.close('}')
		return f
	}, f
}

// holdsData reports whether leaving the field out could lose something that
// its author did not choose to lose.
func holdsData(sf reflect.StructField) bool {
	return sf.Name != "_" && sf.Tag.Get("json") != "-" && sf.Type.Size() > 0
}

func (p planner) fieldsOf(t reflect.Type, prefix string, in object) ([]field, *fault) {
	if slices.Contains(in.embedding, t) {
		return nil, faultf("%v embeds itself", t)
	}
	in.embedding = append(in.embedding, t)
	var fields []field
	for sf := range t.Fields() {
		// An exported field of size zero holds nothing, but it still takes a name.
		if !holdsData(sf) && (sf.Tag.Get("json") == "-" || !sf.IsExported() && !isStruct(sf)) {
			continue
		}
		planned, f := p.fieldOf(sf, prefix, in)
		if f != nil {
			return nil, f.at(planned.step)
		}
		fields = append(fields, planned)
	}
	return fields, nil
}

// isStruct reports whether sf embeds a struct by value. encoding/json reaches
// into one even if its type is unexported.
func isStruct(sf reflect.StructField) bool {
	return sf.Anonymous && sf.Type.Kind() == reflect.Struct
}

func (p planner) fieldOf(sf reflect.StructField, prefix string, in object) (planned field, f *fault) {
	planned = field{index: sf.Index[0], step: "." + sf.Name}
	name, options := parseTag(sf.Tag.Get("json"))
	target := sf.Type
	if target.Kind() == reflect.Pointer && target.Name() == "" {
		target = target.Elem()
	}
	hasMethods := marshals(target) || unmarshals(target)
	if !sf.IsExported() && (!isStruct(sf) || name != "" && hasMethods) {
		return planned, faultf("the field is unexported; export it, or tag it `json:\"-\"` if it may be lost")
	}
	if sf.Anonymous && name == "" && target.Kind() == reflect.Struct {
		planned.embedded, f = p.fieldsOf(target, prefix+sf.Name+".", in)
		return planned, f
	}

	if name == "" {
		name = sf.Name
	}
	if owner, taken := in.owners[name]; taken {
		return planned, faultf("the field %s has the name %q too, and at most one of them is kept", owner, name)
	}
	in.owners[name] = prefix + sf.Name
	label, _ := json.Marshal(name) // a string always encodes
	planned.label = string(label) + ":"
	planned.omit = omission(sf.Type, options)
	planned.write, f = p.writerOf(sf.Type)
	if f == nil && slices.Contains(options, "string") && isScalar(target) {
		if marshals(target) {
			return planned, faultf("the option \"string\" applies to reading %v but not to writing it", target)
		}
		planned.write = quoting(planned.write)
	}
	return planned, f
}

// parseTag splits a json tag. Like encoding/json, it ignores a name with a
// quote, a backslash or another unusual character.
func parseTag(tag string) (name string, options []string) {
	parts := strings.Split(tag, ",")
	unusual := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	}
	if strings.ContainsFunc(parts[0], unusual) {
		return "", parts[1:]
	}
	return parts[0], parts[1:]
}

func isScalar(t reflect.Type) bool {
	return t.Kind() == reflect.String || reflect.Bool <= t.Kind() && t.Kind() <= reflect.Float64
}

// quoting applies the option "string", which wraps a scalar's JSON in a string.
func quoting(write writer) writer {
	return func(out *output, v reflect.Value) *fault {
		start := len(out.data)
		if f := write(out, v); f != nil || string(out.data[start:]) == "null" {
			return f
		}
		text := string(out.data[start:])
		out.data = out.data[:start]
		return out.string(text)
	}
}

// omission returns the test for leaving a field out, or nil. A field that is
// left out comes back as zero, so an empty slice or a -0 is written whatever
// the tag says.
func omission(t reflect.Type, options []string) func(reflect.Value) bool {
	omitEmpty := slices.Contains(options, "omitempty") && t.Kind() != reflect.Struct && t.Kind() != reflect.Array
	switch {
	case omitEmpty && marshals(t) && (t.Kind() == reflect.Slice || t.Kind() == reflect.Map):
		// Its marshaler has never had to write an empty value, and may not be able to.
		return func(v reflect.Value) bool { return v.Len() == 0 }
	case omitEmpty, slices.Contains(options, "omitzero"):
		return isZero
	case t == reflect.TypeFor[json.Number](), t == reflect.TypeFor[json.RawMessage]():
		// Their zero values would come back as "0" and "null".
		return isZero
	}
	return nil
}

func isZero(v reflect.Value) bool { return v.IsZero() && !hasNegativeZero(v) }

func hasNegativeZero(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Float32, reflect.Float64:
		return math.Signbit(v.Float())
	case reflect.Struct:
		for i := range v.NumField() {
			if hasNegativeZero(v.Field(i)) {
				return true
			}
		}
	case reflect.Array:
		for i := range v.Len() {
			if hasNegativeZero(v.Index(i)) {
				return true
			}
		}
	}
	return false
}

// fields writes the members that the struct v adds to the open object.
func (out *output) fields(fields []field, v reflect.Value, writeZeros bool) *fault {
	for i := range fields {
		field := &fields[i]
		var f *fault
		switch value := v.Field(field.index); {
		case field.write == nil:
			f = out.embedded(field.embedded, value, writeZeros)
		case field.omit == nil || !field.omit(value):
			f = out.member(field, value)
		case writeZeros:
			// A zero that cannot be written is still kept by leaving it out.
			if before := *out; out.member(field, value) != nil {
				*out = before
			}
		}
		if f != nil {
			return f.at(field.step)
		}
	}
	return nil
}

func (out *output) member(field *field, v reflect.Value) *fault {
	out.separate()
	out.data = append(out.data, field.label...)
	return field.write(out, v)
}

func (out *output) embedded(fields []field, v reflect.Value, writeZeros bool) *fault {
	if v.Kind() != reflect.Pointer {
		return out.fields(fields, v, writeZeros)
	}
	if v.IsNil() {
		return nil
	}
	// The decoder allocates an embedded pointer only when it meets one of its
	// fields. If all of them were left out, write their zeros.
	start := len(out.data)
	for _, writeZeros := range []bool{writeZeros, true} {
		if f := out.fields(fields, v.Elem(), writeZeros); f != nil || len(out.data) > start {
			return f
		}
	}
	return faultf("an embedded pointer with no field to write would come back as nil")
}
