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
)

// Env is what the runners of one agent share.
type Env struct {
	processor.Env
	Once bool
	// Channel returns an open channel. One that a runner uses stays open until that has stopped.
	Channel   func(name string) *Channel
	CursorDir string
}

// Channel is an open channel.
type Channel struct {
	channel.Channel
	Name string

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
