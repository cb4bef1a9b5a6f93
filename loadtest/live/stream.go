package live

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"
)

const (
	// frameEvery matches how often a run gathers its origin loads. More frames would show
	// nothing new.
	frameEvery = 250 * time.Millisecond
	// A viewer that takes no frame for this long has left.
	frameTimeout = 5 * time.Second

	minWidth, maxWidth = 280, 1200 // of a chart, in pixels
)

// stream sends frames as server-sent events, until the run or the viewer ends.
func (p *Page) stream(w http.ResponseWriter, r *http.Request, run *liveRun) error {
	width, err := strconv.Atoi(r.URL.Query().Get("width"))
	if err != nil {
		return refuse(http.StatusBadRequest, "width must be a whole number of pixels, not %q", r.URL.Query().Get("width"))
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if r.Method == http.MethodHead {
		return nil
	}
	leave, err := run.watch()
	if err != nil {
		return err
	}
	defer leave()

	w.Header().Set("X-Accel-Buffering", "no") // Without this, nginx holds frames back.
	connection := http.NewResponseController(w)
	v := viewer{run: run, width: min(max(width, minWidth), maxWidth)}
	tick := time.NewTicker(frameEvery)
	defer tick.Stop()
	for p.open.Err() == nil && r.Context().Err() == nil {
		f := v.nextFrame()
		_ = connection.SetWriteDeadline(time.Now().Add(frameTimeout)) // a failure shows in the write
		if writeEvent(w, f) != nil || connection.Flush() != nil || f.Ended != "" {
			break
		}
		select {
		case <-tick.C:
		case <-run.done:
		case <-r.Context().Done():
		case <-p.open.Done():
		}
	}
	return nil
}

func writeEvent(w io.Writer, f frame) error {
	var event bytes.Buffer
	event.WriteString("data: ")
	encoder := json.NewEncoder(&event)
	encoder.SetEscapeHTML(false) // Escaping would only make the SVG longer.
	if err := encoder.Encode(f); err != nil {
		return err
	}
	event.WriteByte('\n')
	_, err := event.WriteTo(w)
	return err
}
