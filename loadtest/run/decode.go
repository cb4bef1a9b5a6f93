package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxRunBytes is several times the size of the longest run of every strategy.
const maxRunBytes = 1 << 30

// MaxArms is how many arms a report draws. Its picture of them all grows with each.
const MaxArms = 64

// Decode reads and checks one run.json.
func Decode(r io.Reader) (*Run, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxRunBytes+1))
	if err != nil || len(data) > maxRunBytes {
		return nil, cmp.Or(err, fmt.Errorf("it is over %d MiB", maxRunBytes>>20))
	}
	// Check the format before the decoding error, because a newer format may well fail to
	// decode.
	var run Run
	err = json.Unmarshal(data, &run)
	switch {
	case run.Format > Format:
		return nil, fmt.Errorf("it has format %d and this build reads up to %d: use a newer stampede", run.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("it is cut off or damaged: %w", err)
	case run.Format < 1:
		return nil, errors.New(`it is not a saved run: it has no "format"`)
	case len(run.Arms) > MaxArms:
		return nil, fmt.Errorf("it has %d arms, and a run may have up to %d", len(run.Arms), MaxArms)
	case len(run.Arms) == 0 && run.Experiment == "":
		return nil, errors.New("it has no arms")
	}
	for _, arm := range run.Arms {
		previous := int64(-1)
		for _, b := range arm.Buckets {
			if b.StartMS <= previous || b.StartMS > MaxDuration.Milliseconds() {
				return nil, fmt.Errorf("arm %q has a bucket at %d ms, out of order or past %v", arm.Name, b.StartMS, MaxDuration)
			}
			previous = b.StartMS
		}
	}
	run.NameArms()
	return &run, nil
}
