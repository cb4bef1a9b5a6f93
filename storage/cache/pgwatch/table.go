package pgwatch

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
)

// Table says what a change to one of a table's rows invalidates: a key, a tag
// or both. Each is taken from the row before and after the change, and cast to
// text. NULL invalidates nothing.
type Table struct {
	// Name is "products" or "shop.products", without quotes. Case matters.
	Name string
	// Key is the name of the column that holds the cache key.
	Key string
	// KeyExpr replaces Key with SQL over the row's columns, such as
	// "'product:' || id". It is run as written, so never build it from input.
	KeyExpr string
	// Tag and TagExpr are the same for a tag of [cache.Config.Tags].
	Tag     string
	TagExpr string
}

// watch is one expression over one table. It has triggers of its own, which
// every cache that follows the same expression shares.
type watch struct {
	table      string
	expression string
	isTag      bool
}

func watchesOf(tables []Table) ([]watch, error) {
	if len(tables) == 0 {
		return nil, errors.New("pgwatch: no table was given")
	}
	var watches []watch
	for _, t := range tables {
		if err := t.check(); err != nil {
			return nil, fmt.Errorf("pgwatch: table %q: %w", t.Name, err)
		}
		add := func(column, expression string, isTag bool) {
			if column != "" {
				expression = identifier(column)
			}
			if expression != "" {
				watches = append(watches, watch{t.Name, expression, isTag})
			}
		}
		add(t.Key, t.KeyExpr, false)
		add(t.Tag, t.TagExpr, true)
	}
	return watches, nil
}

func (t Table) check() error {
	mapping := t.Key + t.KeyExpr + t.Tag + t.TagExpr
	switch {
	case t.Name == "":
		return errors.New("it needs a Name")
	case mapping == "":
		return errors.New("it needs a Key, KeyExpr, Tag or TagExpr")
	case t.Key != "" && t.KeyExpr != "":
		return errors.New("set Key or KeyExpr, not both")
	case t.Tag != "" && t.TagExpr != "":
		return errors.New("set Tag or TagExpr, not both")
	case strings.ContainsRune(t.Name+mapping, 0):
		return errors.New("it contains a zero byte")
	}
	return nil
}

// id names the watch's functions, its triggers and its rows in the log. Each
// schema has its own, so the id is the same with and without the schema's name.
func (w watch) id() string {
	name := w.table[strings.Index(w.table, ".")+1:]
	sum := sha256.Sum256([]byte(name + "\x00" + w.expression))
	return fmt.Sprintf("pgwatch_%x", sum[:8])
}

// regclass is SQL for the table, or for NULL if there is none. A dot may be
// part of the table's own name.
func (w watch) regclass() string {
	whole := "to_regclass(" + literal(identifier(w.table)) + ")"
	schema, name, _ := strings.Cut(w.table, ".")
	if schema == "" || name == "" {
		return whole
	}
	return "coalesce(" + whole + ", to_regclass(" + literal(identifier(schema)+"."+identifier(name)) + "))"
}

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// literal quotes text whatever standard_conforming_strings is. It leaves no
// dollar sign, which could end the block that the text stands in.
func literal(text string) string { return "E'" + literalEscapes.Replace(text) + "'" }

var literalEscapes = strings.NewReplacer(`'`, `''`, `\`, `\\`, `$`, `\044`)
