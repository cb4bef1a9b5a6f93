package catalog

import (
	"encoding/json"
	"strconv"
)

// AppendSummary appends the JSON that the service answers with. It is built by
// hand because it runs on every hit, where reflection would cost more than the cache.
func (item *Item) AppendSummary(b []byte) []byte {
	number := func(field string, n int64) { b = strconv.AppendInt(append(b, field...), n, 10) }
	number(`{"id":`, item.ID)
	number(`,"version":`, item.Version)
	b = appendString(append(b, `,"name":`...), item.Name)
	number(`,"price_cents":`, item.PriceCents)
	number(`,"final_price_cents":`, item.FinalPriceCents())
	number(`,"variants":`, int64(len(item.Variants)))
	number(`,"reviews":`, int64(len(item.Reviews)))
	number(`,"attributes":`, int64(len(item.Attributes)))
	return append(b, "}\n"...)
}

func appendString(b []byte, s string) []byte {
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			quoted, _ := json.Marshal(s) // a string always encodes
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}
