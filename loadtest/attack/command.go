package attack

import "al.essio.dev/pkg/shellescape"

// Command returns the stampede command line with these arguments, quoted for a shell.
func Command(arguments ...string) string { return "stampede " + shellescape.QuoteCommand(arguments) }
