package redisserver

import "syscall"

// endsWithParent has the kernel kill a server when the thread that started it ends.
func endsWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
