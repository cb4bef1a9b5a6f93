package main

import (
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testbed"
	"github.com/stampede/stampede/loadtest/traffic/trace"
)

func TestTheLogIsTheSameEachTimeAndEveryLineCanBeRead(t *testing.T) {
	var first, second strings.Builder
	testbed.Must(t, write(&first, 2000, 100, 10))
	testbed.Must(t, write(&second, 2000, 100, 10))
	testbed.Equal(t, "the logs are the same", first.String() == second.String(), true)
	log, err := trace.Read(t.Context(), []string{trace.StdinPath}, trace.Options{Stdin: strings.NewReader(first.String())})
	testbed.Must(t, err)
	defer log.Close()
	testbed.Equal(t, "requests", log.Len(), 2000)
}
