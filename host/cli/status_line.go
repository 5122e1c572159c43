package cli

import (
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

// statusWriter keeps a line of progress below whatever else is written to a terminal.
type statusWriter struct {
	file     *os.File
	terminal bool

	mu     sync.Mutex
	status string
}

const eraseLine = "\r\x1b[K"

func newStatusWriter(file *os.File) *statusWriter {
	return &statusWriter{file: file, terminal: term.IsTerminal(int(file.Fd()))}
}

func (w *statusWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.status == "" {
		return w.file.Write(p)
	}
	_, err := io.WriteString(w.file, eraseLine+string(p)+w.status)
	return len(p), err
}

// setStatus shows a line, or with "" removes it. It does nothing unless on a terminal.
func (w *statusWriter) setStatus(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.terminal || line == w.status {
		return
	}
	if width, _, err := term.GetSize(int(w.file.Fd())); err == nil && width > 1 {
		line = line[:min(len(line), width-1)]
	}
	w.status = line
	fmt.Fprint(w.file, eraseLine+line)
}
