package linearizability

import (
	"io"

	"github.com/stampede/stampede/storage/cache"
)

// Settings say where an instance finds its servers.
type Settings struct {
	// Origin is the address of the RPC server that stands for the database.
	Origin string
	Redis  string
	Mode   cache.Mode
	// Routes leads from each Redis server to this instance's own proxy of it.
	Routes map[string]string
}

// Row is a cached value. The origin raises its Version by one at each commit.
type Row struct {
	Version int64
	Tag     string
}

// Method names a method of cache.Cache.
type Method string

// These are the methods that an instance offers.
const (
	Get            Method = "Get"
	GetMany        Method = "GetMany"
	Put            Method = "Put"
	Update         Method = "Update"
	InvalidateMany Method = "InvalidateMany"
	InvalidateTag  Method = "InvalidateTag"
	Clear          Method = "Clear"
)

// Request is one call of the cache. A write passes it on to the origin as its commit.
type Request struct {
	Method Method
	Keys   []string
	Tag    string
	// Write lets the origin tell which write a commit belongs to.
	Write int
}

// Reply is what the cache returned.
type Reply struct {
	Rows map[string]Row
	// Outcome is set by Get alone.
	Outcome     cache.Outcome
	Err         string
	Unconfirmed bool
}

// Pipes joins a process's input and output into one connection.
type Pipes struct {
	io.Reader
	io.WriteCloser
}
