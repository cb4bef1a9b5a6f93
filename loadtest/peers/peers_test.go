package main

import (
	"net/http"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/internal/testbed/lab"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/catalog"
)

// newTestSetup uses a real Redis, since the embedded one has no client tracking.
func newTestSetup(t *testing.T) setup {
	return newSetup(lab.Open(t, storage.Addresses{Redis: "redis://" + testbed.Redis(t).Addr}), longTTL, 0)
}

func TestEveryArmAnswersAlike(t *testing.T) {
	s := newTestSetup(t)
	for _, id := range []int64{1, catalog.FirstLargeID} {
		item, err := s.source.Load(t.Context(), catalog.Key(id))
		testbed.Must(t, err)
		for _, codec := range codecs {
			s.codec = codec.Codec
			all, err := openSites(t.Context(), s, item)
			testbed.Must(t, err)
			var want answer
			for i, arm := range all {
				got, err := call(t.Context(), http.MethodGet, arm.url, "")
				testbed.Must(t, err)
				got.header.Del("Date")
				if i == 0 {
					want = got
				}
				if !reflect.DeepEqual(got, want) {
					t.Errorf("%s with %s answers %v, want %v", arm.name, codec.name, got, want)
				}
			}
			all.close()
			s.drop()
		}
	}
}

// A summary would not show a decoder that wins by skipping the text.
func TestCodecsRebuildTheWholeItem(t *testing.T) {
	s := newSetup(lab.Open(t, storage.Addresses{}), longTTL, 0)
	item, err := s.source.Load(t.Context(), catalog.Key(catalog.FirstLargeID))
	testbed.Must(t, err)
	for _, codec := range codecs {
		data, err := codec.Encode(item)
		testbed.Must(t, err)
		if got, err := codec.Decode(data); err != nil || !reflect.DeepEqual(got, item) {
			t.Errorf("%s changes the item (error: %v)", codec.name, err)
		}
	}
}

func TestARoundWithErrorsFails(t *testing.T) {
	testbed.Program(t, "wrk")
	s := newTestSetup(t)
	all, err := openSites(t.Context(), s, &catalog.Item{ID: 1})
	testbed.Must(t, err)
	defer all.close()
	if rate, err := wrk(t.Context(), all[0], 2, 100*time.Millisecond); err != nil || rate <= 0 {
		t.Errorf("a healthy round gives %v, %v", rate, err)
	}
	all[0].url += "/absent"
	if _, err := wrk(t.Context(), all[0], 2, 100*time.Millisecond); err == nil {
		t.Error("a round of 404s passes")
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		target
		want string
	}{
		{target{"on the bound", series{0.95}, atLeast, 0.95}, "met"},
		{target{"one good round", series{0.9, 5, 0.94}, atLeast, 0.95}, "missed"},
		{target{"even count", series{1, 4, 3, 0}, atMost, 2}, "met"},
		{target{"rare allocation", series{0.01}, atMost, 0}, "missed"},
		{target{"a tie is no win", series{1}, above, 1}, "missed"},
		{target{"a tie is no saving", series{1}, below, 1}, "missed"},
		{target{"a saving", series{1}.over(series{2}), below, 1}, "met"},
		{target{"paired by round", series{9, 20, 27}.over(series{10, 15, 30}), atLeast, 1}, "missed"},
		{target{"nothing measured", series{0}.over(series{0}), atMost, 2}, "missed"},
	} {
		if got := c.verdict(); got != c.want {
			t.Errorf("%s: %s, want %s", c.what, got, c.want)
		}
	}
}

func TestRoundsRotate(t *testing.T) {
	var order string
	results, err := alternate(t.Context(), 3, []string{"a", "b", "c"}, func(arm string, _ int) (string, error) {
		order += arm
		return arm, nil
	})
	if err != nil || order != "abcbcacab" || !slices.Equal(results[1], []string{"b", "b", "b"}) {
		t.Errorf("order %s, results %v, error %v", order, results, err)
	}
}
