package live

import (
	"fmt"
	"maps"
	"math"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stampede/stampede/internal/typed"
	"github.com/stampede/stampede/loadtest/attack"
	"github.com/stampede/stampede/loadtest/chart"
	"github.com/stampede/stampede/loadtest/run"
	"github.com/stampede/stampede/storage/cache"
)

// knob is one numeric control. Name is its form field.
type knob struct {
	Name, Label, Unit string
	Min, Max, Step    float64
	Hint              string
	// Restarts says that a change needs a new run, so that both lanes meet it cold.
	Restarts bool
}

var (
	rateKnob     = knob{"rate", "Rate", "req/s", 10, 2000, 10, "Requests sent to each lane", false}
	ttlKnob      = knob{"ttl", "TTL", "s", 0.1, 30, 0.1, "How long a cached copy lasts", false}
	loadTimeKnob = knob{"load_time", "Load time", "ms", 0, 2000, 10, "How long the database takes", false}
	betaKnob     = knob{"beta", "Beta", "", 0.1, 10, 0.1, "Higher refreshes earlier", false}
	writesKnob   = knob{"writes", "Writes", "%", 0, 50, 0.1, "Requests that change an item", false}
	keysKnob     = knob{"keys", "Keys", "", 1, 10_000, 1, "How many items are read", true}
	skewKnob     = knob{"zipf", "Skew", "", 0, 3, 0.1, "0 is even, 1 is like the web", true}
	capacityKnob = knob{"db_capacity", "Capacity", "", 0, 1000, 1, "Database loads at full speed; 0 is no limit", true}

	knobs = []knob{rateKnob, ttlKnob, loadTimeKnob, betaKnob, writesKnob, keysKnob, skewKnob, capacityKnob}
)

// withUnit writes a value with the knob's unit.
func (k knob) withUnit(value float64) string {
	return strings.TrimSpace(chart.Number(value) + " " + k.Unit)
}

func (k knob) parse(text string) (float64, error) {
	value, err := typed.Number(text)
	if err != nil || !(value >= k.Min && value <= k.Max) {
		return 0, refuse(http.StatusBadRequest, "%s must be a number from %s to %s, not %q", k.Name, chart.Number(k.Min), k.withUnit(k.Max), text)
	}
	if k.Step == 1 && value != math.Trunc(value) {
		return 0, refuse(http.StatusBadRequest, "%s must be a whole number, not %q", k.Name, text)
	}
	return value, nil
}

// setup is what the page's form holds.
type setup struct {
	Strategies [2]cache.Strategy  `json:"strategies"`
	Values     map[string]float64 `json:"values"` // by knob name; never changed in place
}

// laneFields are the form fields that name the strategies.
var laneFields = [2]string{"left", "right"}

// firstSetup is the first article's comparison, with as much of the given
// settings as the knobs allow.
func firstSetup(settings run.Settings) setup {
	s := setup{Strategies: [2]cache.Strategy{cache.Simple, cache.Probabilistic}, Values: map[string]float64{}}
	for k, value := range map[knob]float64{
		rateKnob:     run.DefaultWorkload().Rate,
		ttlKnob:      settings.TTL.Seconds(),
		loadTimeKnob: float64(settings.LoadTime.Milliseconds()),
		betaKnob:     settings.Beta,
		writesKnob:   0,
		keysKnob:     1,
		skewKnob:     0,
		capacityKnob: 0,
	} {
		s.Values[k.Name] = min(max(value, k.Min), k.Max)
	}
	return s
}

func articleSetup() setup { return firstSetup(run.DefaultSettings()) }

// form returns the fields that make this setup.
func (s setup) form() url.Values {
	form := url.Values{}
	for lane, field := range laneFields {
		form.Set(field, string(s.Strategies[lane]))
	}
	for name, value := range s.Values {
		form.Set(name, fmt.Sprint(value))
	}
	return form
}

// needsRestart reports whether a run that began with an earlier setup cannot be steered to this one.
func (s setup) needsRestart(earlier setup) bool {
	return s.Strategies != earlier.Strategies ||
		slices.ContainsFunc(knobs, func(k knob) bool { return k.Restarts && s.Values[k.Name] != earlier.Values[k.Name] })
}

// with returns the setup, changed by the fields that the form has.
func (s setup) with(form url.Values) (setup, error) {
	s.Values = maps.Clone(s.Values)
	for field := range form {
		text, err := form.Get(field), error(nil)
		if lane := slices.Index(laneFields[:], field); lane >= 0 {
			s.Strategies[lane] = cache.Strategy(text)
			_, err = s.Strategies[lane].Profile()
		} else if i := slices.IndexFunc(knobs, func(k knob) bool { return k.Name == field }); i >= 0 {
			s.Values[field], err = knobs[i].parse(text)
		} else {
			err = fmt.Errorf("there is no control named %q", field)
		}
		if err != nil {
			return setup{}, refusal{err, http.StatusBadRequest}
		}
	}
	return s, nil
}

// readForm returns the fields of a request's query and body.
func readForm(r *http.Request) (url.Values, error) {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if r.ContentLength != 0 && kind != formType { // ParseForm would ignore it
		return nil, refuse(http.StatusUnsupportedMediaType, "the body must be %s", formType)
	}
	if err := r.ParseForm(); err != nil {
		return nil, refuse(http.StatusBadRequest, "the form cannot be read: %w", err)
	}
	return r.Form, nil
}

const formType = "application/x-www-form-urlencoded"

// withRequest returns the setup, changed by the request's form.
func (s setup) withRequest(r *http.Request) (setup, error) {
	form, err := readForm(r)
	if err != nil {
		return setup{}, err
	}
	return s.with(form)
}

func (s setup) settings() run.Settings {
	settings := run.DefaultSettings()
	settings.TTL = time.Duration(math.Round(s.Values[ttlKnob.Name]*1000)) * time.Millisecond
	settings.LoadTime = time.Duration(math.Round(s.Values[loadTimeKnob.Name])) * time.Millisecond
	settings.Beta = s.Values[betaKnob.Name]
	return settings
}

func (s setup) workload(duration time.Duration) run.Workload {
	w := run.DefaultWorkload()
	w.Duration, w.Rate = duration, s.Values[rateKnob.Name]
	w.Keys, w.Zipf, w.DBCapacity = int(s.Values[keysKnob.Name]), s.Values[skewKnob.Name], int(s.Values[capacityKnob.Name])
	w.Writes = math.Round(s.Values[writesKnob.Name]*1e4) / 1e6 // so that 0.7% is spelled 0.007
	return w
}

// command is the attack that sends the same load.
func (s setup) command(duration time.Duration) string {
	strategies := slices.Compact([]string{string(s.Strategies[0]), string(s.Strategies[1])})
	return attack.Command(slices.Concat([]string{"attack"}, strategies, s.workload(duration).Flags(), s.settings().Flags())...)
}

// changesFrom names the knobs that differ from an earlier setup, with their new values.
func (s setup) changesFrom(earlier setup) string {
	var changes []string
	for _, k := range knobs {
		if value := s.Values[k.Name]; value != earlier.Values[k.Name] {
			changes = append(changes, k.Label+" "+k.withUnit(value))
		}
	}
	return strings.Join(changes, ", ")
}
