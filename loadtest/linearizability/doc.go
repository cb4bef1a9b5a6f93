// Package linearizability checks the promise of the coherent strategy on real
// processes and a real Redis. Its tests send reads and writes to three instances,
// inflict faults, and have porcupine judge the history. docs/protocol.md explains
// the method.
//
// The package itself has only the calls that the tests and the instances share.
package linearizability
