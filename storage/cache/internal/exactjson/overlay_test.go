package exactjson

import "testing"

func TestCompleteTakesOnlyMissingFieldsFromTheBase(t *testing.T) {
	type address struct{ City, Street string }
	type user struct {
		Name   string
		Home   address
		Scores map[string]int
	}
	for given, want := range map[string]string{
		`{"Name":"","Home":{"City":"c","Street":""},"Scores":{}}`: `{"Name":"","Home":{"City":"c","Street":""},"Scores":{}}`,
		`{"name":"n","Home":{"City":"c"},"Scores":{"b":2}}`:       `{"Home":{"City":"c","Street":"S"},"Scores":{"b":2},"name":"n"}`,
		`{"Name":"n"}`: `{"Home":{"City":"C","Street":"S"},"Name":"n","Scores":{"a":1}}`,
	} {
		got, err := Complete([]byte(given), func() (*user, error) { return &user{"N", address{"C", "S"}, map[string]int{"a": 1}}, nil })
		if err != nil || string(got) != want {
			t.Errorf("%s became %s (%v), want %s", given, got, err, want)
		}
	}
}
