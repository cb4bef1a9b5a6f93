package finding

import (
	"encoding/json"
	"testing"
)

// Other programs read claims.json by these names.
func TestAClaimKeepsItsDocumentedNames(t *testing.T) {
	const want = `{"id":"bursts","statement":"","article":"every 3 s","measured":"every 4 s","band":"","verdict":"differs"}`
	got, err := json.Marshal(Claim{ID: "bursts", Article: "every 3 s", Measured: "every 4 s", Verdict: Differs})
	if err != nil || string(got) != want {
		t.Errorf("got %s (error %v)", got, err)
	}
}
