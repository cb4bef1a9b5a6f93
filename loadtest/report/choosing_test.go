package report

import (
	"os"
	"strings"
	"testing"
)

func TestDocsShowTheTableForChoosing(t *testing.T) {
	doc, err := os.ReadFile("../../docs/strategies.md")
	if err != nil {
		t.Fatal(err)
	}
	if table := strings.TrimSpace(choosingGrid().Markdown()); !strings.Contains(string(doc), "\n\n"+table+"\n\n") {
		t.Fatalf("docs/strategies.md must hold this table:\n\n%s", table)
	}
}
