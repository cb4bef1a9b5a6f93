//go:build unix

package linearizability

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stampede/stampede/internal/proxy"
	"github.com/stampede/stampede/internal/testbed"
)

// A fault lasts until its effect has been seen, however slow the machine is.
// The victim is the number of an instance, and on Cluster of a shard too.
type fault func(f *fleet, victim int)

var everyFault = []fault{cutOne, cutAll, freezeOne, delayOne, delayAll, pause, kill, restartEmpty, restartFromSnapshot}

func cutOne(f *fleet, victim int) {
	m := &f.members[victim]
	f.origin.beforeCommit(f.t, victim, func() { m.link.Set(proxy.Link{Cut: true}) })
	f.awaitWrites(victim + 1)
	f.awaitMore(5, "reads bypass the cut link", &m.bypasses)
}

func cutAll(f *fleet, victim int) {
	f.setLinks(proxy.Link{Cut: true})
	f.awaitMore(3, "writes are unconfirmed", &f.members[victim].unconfirmed)
	f.awaitMore(5, "reads bypass the cut links", &f.members[victim].bypasses)
}

// freezeOne is a partition that the victim is not told of. Its commands time
// out, and reach Redis all the same when the link thaws.
func freezeOne(f *fleet, victim int) {
	f.members[victim].link.Set(proxy.Link{Frozen: true})
	f.awaitWrites(victim + 1)
	f.awaitMore(1, "writes time out", &f.members[victim].unconfirmed)
}

// delayOne is slow enough for the victim to give up its read lease.
func delayOne(f *fleet, victim int) {
	f.members[victim].link.Set(proxy.Link{Delay: 25 * time.Millisecond})
	f.awaitWrites(victim)
}

func delayAll(f *fleet, victim int) {
	f.setLinks(proxy.Link{Delay: 5 * time.Millisecond})
	f.awaitWrites(victim)
}

// pause has reads waiting when the victim wakes, sent after writes that it slept through.
func pause(f *fleet, victim int) {
	process := f.members[victim].process.Load().cmd.Process
	f.origin.beforeCommit(f.t, victim, func() { testbed.Must(f.t, process.Signal(syscall.SIGSTOP)) })
	f.awaitWrites(victim + 1)
	var answered atomic.Int64
	for _, key := range allKeys {
		go func() {
			f.read(victim, Request{Method: Get, Keys: []string{key}})
			answered.Add(1)
		}()
	}
	f.awaitWrites(victim + 2)
	testbed.Equal(f.t, "reads that a paused instance answered", answered.Load(), 0)
	testbed.Must(f.t, process.Signal(syscall.SIGCONT))
	testbed.Eventually(f.t, "the instance has woken", func() bool { return answered.Load() == int64(len(allKeys)) })
}

// kill ends a writer at its worst moment. The commit takes effect only after the
// other instances have had time to load the old value.
func kill(f *fleet, victim int) {
	f.origin.beforeCommit(f.t, victim, func() {
		p := f.members[victim].process.Load()
		p.killed.Store(true)
		testbed.Must(f.t, p.cmd.Process.Kill())
		f.awaitMore(100, "reads are answered", &f.counts.reads)
	})
	f.awaitWrites(victim + 1)
	f.start(victim)
}

// restartEmpty loses the hold of a write that is about to commit.
func restartEmpty(f *fleet, victim int) {
	server := f.servers[victim%len(f.servers)]
	f.origin.beforeCommit(f.t, victim, func() { testbed.Must(f.t, server.Restart(f.t.Context())) })
}

// restartFromSnapshot also brings back values that writes have removed.
func restartFromSnapshot(f *fleet, victim int) {
	server := f.servers[victim%len(f.servers)]
	f.tell(server, "save")
	f.awaitWrites(victim)
	restartEmpty(f, victim)
	f.awaitHealth()
	testbed.Must(f.t, os.Remove(filepath.Join(server.Dir, "dump.rdb")))
}

func (f *fleet) setLinks(link proxy.Link) {
	for i := range f.members {
		f.members[i].link.Set(link)
	}
}

func (f *fleet) awaitMore(n int64, what string, counter *atomic.Int64) {
	f.t.Helper()
	goal := counter.Load() + n
	testbed.Eventually(f.t, fmt.Sprintf("%d more %s", n, what), func() bool { return counter.Load() >= goal })
}

func (f *fleet) awaitWrites(instance int) {
	f.t.Helper()
	f.awaitMore(4, "writes are acknowledged", &f.members[instance%fleetSize].acknowledged)
}

// awaitHealth returns once every server is up, and every instance writes and has hits.
func (f *fleet) awaitHealth() {
	f.t.Helper()
	f.awaitServers()
	for i := range f.members {
		f.awaitWrites(i)
		f.awaitMore(20, "reads are hits", &f.members[i].hits)
	}
}
