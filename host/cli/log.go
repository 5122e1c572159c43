package cli

import (
	"fmt"
	"io"
	"os"
	"sync"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"
)

func (a *app) openLog() error {
	level, err := zapcore.ParseLevel(a.logLevel)
	if err != nil || level > zap.ErrorLevel {
		return fmt.Errorf("--log-level is debug, info, warn or error, not %q", a.logLevel)
	}
	settings := zap.NewProductionEncoderConfig()
	settings.TimeKey, settings.EncodeTime, settings.EncodeDuration = "time", zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	var encoder zapcore.Encoder
	switch a.logFormat {
	case "json":
		encoder = zapcore.NewJSONEncoder(settings)
	case "text":
		settings.EncodeLevel, settings.ConsoleSeparator = zapcore.CapitalLevelEncoder, " "
		encoder = zapcore.NewConsoleEncoder(settings)
	default:
		return fmt.Errorf("--log-format is text or json, not %q", a.logFormat)
	}
	a.logger = zap.New(zapcore.NewCore(encoder, zapcore.AddSync(a.stderr), level))
	return nil
}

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
