// Package credential holds what a guest must never see: TLS keys, and the tokens of clients and servers.
package credential

import (
	"os"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readText returns a file as UTF-8, whichever byte order mark it was saved with.
func readText(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content)
	return content, err
}

const rereadAfter = time.Second

// rotating is a value from files that may be replaced while the agent runs. It keeps the last good one,
// because a certificate and its key are never replaced in the same instant.
type rotating[T any] struct {
	load   func() (T, error)
	logger *zap.Logger

	mu      sync.Mutex
	value   T
	read    time.Time
	failing bool
}

func (r *rotating[T]) get() (T, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.read) < rereadAfter {
		return r.value, nil
	}
	value, err := r.load()
	switch {
	case err == nil:
		r.value = value
	case r.read.IsZero():
		return value, err
	case !r.failing:
		r.logger.Warn("cannot reread a credential, so the last good one stays in use", zap.Error(err))
	}
	r.read, r.failing = time.Now(), err != nil
	return r.value, nil
}
