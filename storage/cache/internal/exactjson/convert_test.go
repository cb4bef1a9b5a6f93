package exactjson

import (
	"encoding/json"
	"reflect"
	"testing"
)

func converts[V any](t *testing.T, data string, want V) {
	t.Helper()
	if got, err := Convert[V]([]byte(data)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s became %#v (error: %v), want %#v", data, got, err, want)
	}
}

func cannotConvert[V any](t *testing.T, data string, parts ...string) {
	t.Helper()
	_, err := Convert[V]([]byte(data))
	mustName(t, err, parts...)
}

func TestConvertAcceptsWhatTheTypeKeeps(t *testing.T) {
	converts(t, `{"SKU":"a"}`, line{SKU: "a"})
	converts(t, `{"sku":"a","Price":3}`, line{SKU: "a", Price: 3})
	converts(t, `{"tags":null,"Delta":0}`, Optional{})
	converts(t, `9007199254740993`, int64(9007199254740993))
	released, _ := json.Marshal(sampleOrder())
	converts(t, string(released), sampleOrder())
}

func TestConvertRefusesAnyLoss(t *testing.T) {
	cannotConvert[order](t, `{"Lines":[{"SKU":"a","Gift":false}]}`, ".Lines[0].Gift:", "no such field")
	cannotConvert[line](t, `{"SKU":"a","sku":"a"}`, ".sku:")
	cannotConvert[line](t, `{"Sku":"a","sku":"b"}`, ".Sku:")
	cannotConvert[line](t, `{"Quantity":null}`, ".Quantity:", "alter")
	cannotConvert[line](t, `{"Quantity":1.5}`, "Quantity")
	cannotConvert[line](t, `{"Price":9007199254740993}`, ".Price:", "alter")
	cannotConvert[map[string]any](t, `{"id":9007199254740993}`, ".id:", "alter")
	cannotConvert[float32](t, `0.123456789012`, "alter")
	cannotConvert[int8](t, `300`, "int8")
	cannotConvert[[2]int](t, `[1,2,3]`, "alter")
	cannotConvert[[2]int](t, `[1]`, "alter")
	cannotConvert[lower](t, `"A"`, "alter")
	cannotConvert[line](t, `{} {}`, "invalid")
}
