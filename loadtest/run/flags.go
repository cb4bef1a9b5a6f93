package run

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// flag is one field of Settings or Workload. The field's tags are the only
// place that declares it:
//
//	json             its key in run.json, which also gives the flag's name
//	default          its value when the user gives none
//	min, above, max  the values that it may take
//	help, env, type  what the command line's parser needs
//
// A field without a help tag is saved with the run, but is not a flag.
type flag struct {
	name  string
	tag   reflect.StructTag
	value reflect.Value
}

func flagsOf[T Settings | Workload](values *T) (flags []flag) {
	for field, value := range reflect.ValueOf(values).Elem().Fields() {
		if field.Tag.Get("help") != "" {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			flags = append(flags, flag{"--" + strings.ReplaceAll(strings.TrimSuffix(key, "_ns"), "_", "-"), field.Tag, value})
		}
	}
	return flags
}

// tagged returns the value that one of the flag's tags holds, or zero without that tag.
func (f flag) tagged(key string) reflect.Value {
	parsed, text := reflect.New(f.value.Type()), f.tag.Get(key)
	if duration, ok := parsed.Interface().(*time.Duration); ok {
		*duration, _ = time.ParseDuration(text)
	} else {
		_, _ = fmt.Sscan(text, parsed.Interface())
	}
	return parsed.Elem()
}

// check refuses a value outside the flag's range.
func (f flag) check() error {
	number := func(v reflect.Value) float64 { return v.Convert(reflect.TypeFor[float64]()).Float() }
	least, above, most := f.tag.Get("min"), f.tag.Get("above"), f.tag.Get("max")
	if least == "" && above == "" {
		return nil
	}
	value := number(f.value)
	inRange, wanted := value >= number(f.tagged("min")), "at least "+least
	if above != "" {
		inRange, wanted = value > number(f.tagged("above")), "above "+above
	}
	if most != "" {
		inRange, wanted = inRange && value <= number(f.tagged("max")), wanted+" and at most "+most
	}
	if !inRange || math.IsInf(value, 0) {
		return fmt.Errorf("%s must be %s, not %v", f.name, wanted, f.value)
	}
	return nil
}

func defaults[T Settings | Workload]() (values T) {
	for _, f := range flagsOf(&values) {
		f.value.Set(f.tagged("default"))
	}
	return values
}

func checkRanges[T Settings | Workload](values T) error {
	for _, f := range flagsOf(&values) {
		if err := f.check(); err != nil {
			return err
		}
	}
	return nil
}

// changedFlags returns the command-line words for the values that differ from their defaults.
func changedFlags[T Settings | Workload](values T) (words []string) {
	for _, f := range flagsOf(&values) {
		switch {
		case f.value.Equal(f.tagged("default")):
		case f.value.Kind() == reflect.Bool:
			words = append(words, f.name)
		case f.value.CanFloat():
			words = append(words, f.name, plainNumber(f.value.Float()))
		default:
			words = append(words, f.name, fmt.Sprint(f.value))
		}
	}
	return words
}

func plainNumber(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
