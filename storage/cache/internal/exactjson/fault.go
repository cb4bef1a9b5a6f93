package exactjson

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A fault is something that JSON cannot keep. It gathers its path on the way
// out of the recursion, so a sound value pays nothing for paths.
type fault struct {
	path  []string // the innermost step comes first
	cause error
}

func faultf(format string, args ...any) *fault {
	return &fault{cause: fmt.Errorf(format, args...)}
}

// at puts a step such as ".Name" or "[3]" in front of the path.
func (f *fault) at(step string) *fault {
	f.path = append(f.path, step)
	return f
}

// keyStep names a map's entry. A long key is cut short.
func keyStep(key string) string { return fmt.Sprintf("[%.60q]", key) }

// in returns the error for a fault inside a value of type root.
func (f *fault) in(root reflect.Type) error {
	const shownSteps = 16
	slices.Reverse(f.path)
	if len(f.path) > shownSteps {
		f.path = slices.Replace(f.path, shownSteps/2, len(f.path)-shownSteps/2, "…")
	}
	name := root.String()
	if root.Name() == "" {
		name = "value"
	}
	return fmt.Errorf("JSON cannot keep %s%s: %w", name, strings.Join(f.path, ""), f.cause)
}
