// Package model holds a Spin model of the coherent strategy, and the test that
// checks it. docs/protocol.md says what it covers and what it assumes.
package model
