// Package pipeline runs sources and sinks, and stands between their transactions and the channels'.
//
// Each source and sink has one goroutine, which calls its guest again and again. The guest's transactions
// call back on that goroutine, so a runner's state needs no lock unless it says so.
package pipeline

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/host/internal/processor"
	"github.com/flumewasm/flumewasm/host/internal/stats"
	"github.com/flumewasm/flumewasm/host/internal/tap"
)

// Env is what the runners of one agent share.
type Env struct {
	processor.Env
	Once      bool
	CursorDir string
	Taps      tap.Hub

	channels atomic.Pointer[map[string]*Channel]
}

// SetChannels replaces the open channels. One that a runner uses must stay open until that has stopped.
func (e *Env) SetChannels(byName map[string]*Channel) { e.channels.Store(&byName) }

// Channels returns the open channels by name. The map must not be changed.
func (e *Env) Channels() map[string]*Channel {
	if byName := e.channels.Load(); byName != nil {
		return *byName
	}
	return nil
}

// Channel returns an open channel, or nil.
func (e *Env) Channel(name string) *Channel { return e.Channels()[name] }

// Channel is an open channel.
type Channel struct {
	channel.Channel
	Name    string
	Traffic *stats.Channel
	// Draining is set while the agent waits for the channel to empty, so that no sink holds events in the hope of more.
	Draining atomic.Bool

	id    string
	taps  *tap.Hub
	sinks atomic.Int32
}

// HasSink reports whether some sink is still trying to empty the channel.
func (c *Channel) HasSink() bool { return c.sinks.Load() > 0 }

// status turns a channel's error into the one that a guest gets.
func (c *Channel) status(err error) error {
	if err == nil {
		return nil
	}
	status := abi.Failed
	switch {
	case errors.Is(err, channel.ErrFull):
		status = abi.Full
	case errors.Is(err, channel.ErrTooLarge):
		status = abi.TooLarge
	case errors.Is(err, channel.ErrClosed):
		status = abi.Closed
	}
	return &abi.Error{Status: status, Message: fmt.Sprintf("channel.%s: %v", c.Name, err)}
}

var errStopping = &abi.Error{Status: abi.Stopping, Message: "the component is stopping"}
