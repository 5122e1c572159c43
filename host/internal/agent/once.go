package agent

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Finish is for Options.Once. It waits until the sources have ended and the sinks have emptied their channels,
// or ctx ends. Stop must follow, and then Outcome.
func (a *Agent) Finish(ctx context.Context) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, source := range a.sources {
		select {
		case <-source.Done():
		case <-ctx.Done():
		}
	}
	a.drain(ctx, time.Time{}, a.config.Channels)
}

// Outcome returns an error unless everything has been delivered and nothing has failed.
func (a *Agent) Outcome() (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, declared := range a.config.Channels {
		if left := a.env.Channel(declared.Name).Stats().Events; left > 0 && declared.Memory == nil && a.hasSink(declared.Name) {
			err = errors.Join(err, fmt.Errorf("channel.%s: %d events were not delivered, and stay there for the next run", declared.Name, left))
		}
	}
	if a.errors.Load() > 0 {
		err = errors.Join(err, errors.New("something failed: see the errors in the log above"))
	}
	return err
}
