package live

import "time"

// Limits on what the page may ask of its service. Those of the controls are in
// the table of knobs.
const (
	maxDuration = 10 * time.Minute
	maxRuns     = 2 // at once
	keptRuns    = 6 // running or ended; an ended one can still be saved
	maxViewers  = 4 // of one run
	maxChanges  = 200

	// How long a run goes on with no viewer: enough to reload the page.
	viewerGrace = 2 * time.Second
)
