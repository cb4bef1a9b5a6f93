//go:build !linux

package redisserver

import "syscall"

// Only Linux can end a child with its parent.
func endsWithParent() *syscall.SysProcAttr { return nil }
