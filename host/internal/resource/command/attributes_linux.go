package command

import "syscall"

// attributes also end the program when the agent is killed, or the next agent would start a second one.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
