// Stampede is a web service and load lab for choosing a cache strategy.
package main

import (
	"os"

	"github.com/stampede/stampede/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
