// Package fingerprint names the form in which a build stores its values, so
// that two builds whose types or codecs differ never read each other's bytes.
package fingerprint

import (
	"crypto/sha256"
	"encoding/base64"
	"reflect"
)

// length is the number of characters in a fingerprint, at six bits each.
const length = 10

// Of returns ten URL-safe characters that stand for the structure of V and the
// identity of codec. They are the same in every process and every rebuild.
//
// Reflection cannot see a change inside a method's code, or which types an
// interface will hold. A codec reports such a change through an optional
// method, Version() string.
func Of[V any](codec any) string {
	hash := sha256.New()
	(&typeDescriber{out: hash, numbers: map[reflect.Type]int{}}).describe(reflect.TypeFor[V]())
	(&codecDescriber{out: hash}).describe(reflect.ValueOf(codec))
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil))[:length]
}

// nameOf spells a type with the whole path of its package.
func nameOf(t reflect.Type) string {
	switch {
	case t.Name() != "":
		return t.PkgPath() + "." + t.Name()
	case t.Kind() == reflect.Pointer:
		return "*" + nameOf(t.Elem())
	}
	return t.String()
}
