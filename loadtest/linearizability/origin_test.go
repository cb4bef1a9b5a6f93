//go:build unix

package linearizability

import (
	"math/rand/v2"
	"net"
	"net/rpc"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testbed"
)

// The keys are named "a1" to "f4". The letter is a shelf, which has readers of
// its own, and the digit is the key's tag.
const shelves, tags = "abcdef", "1234"

func keysWhere(keep func(shelf, tag rune) bool) (keys []string) {
	for _, shelf := range shelves {
		for _, tag := range tags {
			if keep(shelf, tag) {
				keys = append(keys, string(shelf)+string(tag))
			}
		}
	}
	return keys
}

var allKeys = keysWhere(func(_, _ rune) bool { return true })

// Origin stands for the database. It lives in the test's process, so the history
// has every commit, even that of a writer which never answers.
type Origin struct {
	address string
	history *history

	mu       sync.Mutex
	versions map[string]int64
	trap     *trap
}

// trap stops the next commit that one instance sends.
type trap struct {
	instance       int
	caught, resume chan struct{}
}

func startOrigin(t *testing.T, h *history) *Origin {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	o, server := &Origin{address: listener.Addr().String(), history: h, versions: map[string]int64{}}, rpc.NewServer()
	testbed.Must(t, server.Register(o))
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go server.ServeConn(conn)
		}
	}()
	return o
}

// dawdle makes some calls slow, so that loads and commits overtake each other.
func dawdle() {
	if rand.N(8) == 0 {
		time.Sleep(rand.N(20 * time.Millisecond))
	}
}

func (o *Origin) Load(keys []string, rows *map[string]Row) error {
	defer dawdle()
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, key := range keys {
		(*rows)[key] = Row{Version: o.versions[key], Tag: key[1:]}
	}
	return nil
}

func (o *Origin) Commit(r Request, rows *map[string]Row) error {
	o.passTrap(r.Write)
	dawdle()
	made := o.apply(r)
	for key, version := range made {
		(*rows)[key] = Row{Version: version, Tag: key[1:]}
	}
	dawdle()
	return nil
}

// apply commits r, and returns the versions that it made.
func (o *Origin) apply(r Request) map[string]int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	made := map[string]int64{}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(r.Keys))) {
		o.versions[key]++
		made[key] = o.versions[key]
	}
	o.history.update(r.Write, func(w *writeRecord) { w.versions, w.committed = made, now() })
	return made
}

// beforeCommit runs act while a commit of the instance has been sent but has not taken effect.
func (o *Origin) beforeCommit(t *testing.T, instance int, act func()) {
	set := &trap{instance, make(chan struct{}), make(chan struct{})}
	defer close(set.resume)
	o.mu.Lock()
	o.trap = set
	o.mu.Unlock()
	select {
	case <-set.caught:
		act()
	case <-time.After(time.Minute):
		t.Fatalf("instance %d sent no commit", instance)
	}
}

func (o *Origin) passTrap(write int) {
	var caught *trap
	o.mu.Lock()
	o.history.update(write, func(w *writeRecord) {
		if o.trap != nil && o.trap.instance == w.instance {
			caught, o.trap = o.trap, nil
		}
	})
	o.mu.Unlock()
	if caught != nil {
		close(caught.caught)
		<-caught.resume
	}
}
