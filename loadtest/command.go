package loadtest

import (
	"regexp"
	"strings"
)

var needsQuotes = regexp.MustCompile(`[^\w@%+=:,./-]`)

// Command joins words into a stampede command line that a shell reads back as those words.
func Command(words ...string) string {
	line := []string{"stampede"}
	for _, word := range words {
		if word == "" || needsQuotes.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		line = append(line, word)
	}
	return strings.Join(line, " ")
}
