package cli

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/stampede/stampede/internal/typed"
)

// mappers go by type, so that every flag and variable is read alike. Kong's own would
// take 010 for eight, and know no days.
var mappers = []kong.Option{
	kong.TypeMapper(reflect.TypeFor[time.Duration](), textMapper(typed.Duration)),
	kong.KindMapper(reflect.Int, textMapper(parseWhole[int])),
	kong.KindMapper(reflect.Int64, textMapper(parseWhole[int64])),
	kong.KindMapper(reflect.Uint64, textMapper(parseWhole[uint64])),
	kong.KindMapper(reflect.Float64, textMapper(typed.Number)),
	kong.NamedMapper("share", textMapper(parseShare)),
	kong.NamedMapper("rate", textMapper(parseRate)),
}

func textMapper[T any](parse func(string) (T, error)) kong.MapperFunc {
	return func(ctx *kong.DecodeContext, target reflect.Value) error {
		var text string
		if err := ctx.Scan.PopValueInto("value", &text); err != nil {
			return err
		}
		value, err := parse(strings.TrimSpace(text))
		target = reflect.Indirect(target)
		target.Set(reflect.ValueOf(value).Convert(target.Type()))
		return err
	}
}

func parseWhole[T int | int64 | uint64](text string) (value T, err error) {
	whole, err := typed.Whole(text)
	if err != nil {
		return 0, err
	}
	if _, err := fmt.Sscan(whole.String(), &value); err != nil {
		return 0, fmt.Errorf("%q is out of range", text)
	}
	return value, nil
}

// tidyEnvironment trims our variables and drops the empty ones. An env file from Windows
// leaves a carriage return on each, and Compose passes one that is not set as empty.
func tidyEnvironment() {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(name, "STAMPEDE_") {
			continue
		}
		// Neither call fails for a name and a value that came from the environment.
		if value = strings.TrimSpace(value); value == "" {
			_ = os.Unsetenv(name)
		} else {
			_ = os.Setenv(name, value)
		}
	}
}
