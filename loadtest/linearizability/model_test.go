package linearizability

import (
	"fmt"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/stampede/stampede/internal/testbed"
)

// Each key is judged alone, since linearizability holds for all keys if it holds
// for each. A key's state is the range of versions that a read may return.
//
// Put and Update move both ends of the range in one step. With those alone the
// range is a single version, and the model is an ordinary register. A commit that
// the cache hears of only afterwards takes two steps, between which a read may
// return the old version or the new.
type versions struct{ oldest, newest int64 }

type action string

const (
	read       action = "read"
	write      action = "write"
	commit     action = "commit"
	invalidate action = "invalidate"
)

type step struct {
	action  action
	version int64
}

var model = porcupine.Model{
	Init: func() any { return versions{} },
	Step: func(state, input, _ any) (bool, any) {
		allowed, s := state.(versions), input.(step)
		if s.action == read {
			return allowed.oldest <= s.version && s.version <= allowed.newest, allowed
		}
		// The origin has put the writes in order, so an earlier one never undoes a later.
		allowed.newest = max(allowed.newest, s.version)
		if s.action != commit {
			allowed.oldest = max(allowed.oldest, s.version)
		}
		return true, allowed
	},
	DescribeOperation: func(input, _ any) string { return fmt.Sprint(input) },
}

func TestTheModelAllowsWhatIsPromisedAndNoMore(t *testing.T) {
	type history = []porcupine.Operation
	during := func(call, ret int64, a action, version int64) history {
		return history{{Input: step{a, version}, Call: call, Return: ret}}
	}
	newThenOld := slices.Concat(during(2, 3, read, 1), during(4, 5, read, 0))
	for name, c := range map[string]struct {
		history history
		legal   bool
	}{
		"old, then new, during a write":    {slices.Concat(during(1, 9, write, 1), during(2, 3, read, 0), during(4, 5, read, 1)), true},
		"new, then old, during a write":    {slices.Concat(during(1, 9, write, 1), newThenOld), false},
		"old after a write":                {slices.Concat(during(1, 2, write, 1), during(3, 4, read, 0)), false},
		"a version before its commit":      {slices.Concat(during(1, 2, read, 1), during(3, 3, commit, 1)), false},
		"new, then old, before the notice": {slices.Concat(during(1, 1, commit, 1), newThenOld, during(6, 6, invalidate, 1)), true},
		"old after an invalidation":        {slices.Concat(during(1, 1, commit, 1), during(2, 2, invalidate, 1), during(3, 4, read, 0)), false},
		"a write ends an exception":        {slices.Concat(during(1, 1, commit, 1), during(2, 3, write, 2), during(4, 5, read, 1)), false},
	} {
		testbed.Equal(t, name, porcupine.CheckOperations(model, c.history), c.legal)
	}
}
