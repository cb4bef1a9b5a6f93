package experiments

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stampede/stampede/loadtest/finding"
	"github.com/stampede/stampede/storage"
	"github.com/stampede/stampede/storage/cache"
	"github.com/stampede/stampede/storage/catalog"
)

const (
	categories       = 10
	itemsPerCategory = 12
	topPlaces        = 10
	priceCuts        = 10
)

// cure is what a writer does about the keys that derive from the item it wrote.
type cure struct {
	name, label string
	apply       func(ctx context.Context, c *storage.ItemCache, category int) error
}

var cures = []cure{
	{"item", "only the item's key", func(context.Context, *storage.ItemCache, int) error { return nil }},
	{"tag", "the category's tag", func(ctx context.Context, c *storage.ItemCache, category int) error {
		return c.InvalidateTag(ctx, strconv.Itoa(category))
	}},
	{"clear", "the whole cache", func(ctx context.Context, c *storage.ItemCache, _ int) error { return c.Clear(ctx) }},
}

// derivedKeys has no claims, because the second article names the problem but gives no figure.
var derivedKeys = Experiment{
	Name:     "derived-keys",
	Question: "A price changes. What happens to the cached top ten of its category?",
	Takes:    6 * time.Second, TakesQuick: 6 * time.Second,

	measure: func(ctx context.Context, t *trial) error {
		for _, c := range cures {
			if err := cutPrices(ctx, t, c); err != nil {
				return err
			}
		}
		return nil
	},

	judge: func(r *results) finding.Finding {
		wrong, loads := bars("Wrong places in the top tens, by what a write invalidates", "reads"), bars("Places loaded again", "loads")
		for _, c := range cures {
			wrong.Bars = append(wrong.Bars, bar(c.label, r.value(c.name+"_wrong")))
			loads.Bars = append(loads.Bars, bar(c.label, r.value(c.name+"_loads")))
		}
		return finding.Finding{
			Title: sprintf("Invalidating only the item leaves %.0f wrong reads. A tag leaves %.0f, for %.0f loads where clearing takes %.0f",
				r.value("item_wrong"), r.value("tag_wrong"), r.value("tag_loads"), r.value("clear_loads")),
			Why: sprintf("Each place in a category's top ten is a key of its own, derived from many rows. A write knows its item's key, but not those. "+
				"Here coherent on one instance cuts a price %d times, and after each cut another instance reads all %d top tens. "+
				"With the category as a tag, the writer needs no list of derived keys, and the other categories stay cached.", priceCuts, categories),
			Bars: []finding.Bars{wrong, loads},
		}
	},
}

// cutPrices makes one item after another the cheapest of its category, and
// compares every cached top ten with the database after each.
func cutPrices(ctx context.Context, t *trial, c cure) error {
	r := t.rig(cache.Coherent, time.Hour, 0)
	itemKey := func(category, n int) string { return catalog.Key(int64(1 + category*itemsPerCategory + n)) }
	ranking := func(ctx context.Context, category int) (items []*catalog.Item, err error) {
		items = make([]*catalog.Item, itemsPerCategory)
		for n := 0; n < len(items) && err == nil; n++ {
			items[n], err = r.database.Load(ctx, itemKey(category, n))
		}
		if err == nil {
			slices.SortStableFunc(items, func(a, b *catalog.Item) int { return cmp.Compare(a.PriceCents, b.PriceCents) })
		}
		return items, err
	}
	placeKey := func(category, place int) string { return fmt.Sprint(category, " ", place) }

	r.config.Changes = nil // The writer alone says what has changed.
	r.config.Tags = func(key string, _ *catalog.Item) []string { return strings.Fields(key)[:1] }
	r.config.Source.Load = func(ctx context.Context, key string) (*catalog.Item, error) {
		r.loads.Add(1)
		var category, place int
		if _, err := fmt.Sscan(key, &category, &place); err != nil {
			return nil, err
		}
		items, err := ranking(ctx, category)
		return items[place], err
	}
	pair, err := r.instances(2)
	if err != nil {
		return err
	}
	writer, reader, wrong := pair[0], pair[1], 0
	readAll := func() error {
		for category := range categories {
			truth, err := ranking(ctx, category)
			for place := 0; place < topPlaces && err == nil; place++ {
				var item *catalog.Item
				if item, _, err = reader.Get(ctx, placeKey(category, place)); err == nil && item.ID != truth[place].ID {
					wrong++
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	}

	err = readAll()
	warm, random := r.loads.Load(), rand.New(rand.NewPCG(1, 1))
	for cut := 0; cut < priceCuts && err == nil; cut++ {
		category := random.IntN(categories)
		key := itemKey(category, random.IntN(itemsPerCategory))
		err = steps(
			func() error { _, err := writer.Put(ctx, key, priced(key, int64(priceCuts-cut))); return err },
			func() error { return c.apply(ctx, writer, category) },
			readAll,
		)
	}
	t.run.Values[c.name+"_wrong"], t.run.Values[c.name+"_loads"] = float64(wrong), float64(r.loads.Load()-warm)
	return err
}
