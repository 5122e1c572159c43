// Package avro is the sink that sends to Flume's Avro source, or to another agent's.
// Each transaction is one call, and commits only on OK.
package avro

import (
	"errors"
	"strconv"
	"time"

	"github.com/flumewasm/flumewasm/plugins/internal/avro"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[sink]("avro", "Sends events by Avro RPC, to Flume or to another agent's avro source.")
}

const (
	flumeCapacity = 100         // the transactionCapacity of Flume's memory channel, unless it is set
	shrunkFor     = time.Minute // how long calls stay small after a refusal
)

type sink struct {
	Address                 sdk.Endpoint  `option:"address,required" help:"The server, such as \"collector:4545\"."`
	CompressionType         string        `option:"compression_type" default:"none" choices:"none,deflate" help:"It is not negotiated: the server must set the same."`
	CompressionLevel        int           `option:"compression_level" min:"1" max:"9" help:"From 1, the fastest, to 9, the smallest."`
	ResetConnectionInterval time.Duration `option:"reset_connection_interval" help:"Connect anew this often, to reach other servers behind a load balancer."`

	link    *link
	batch   sdk.Batch
	records avro.Records

	limit  int // on a call's events, until shrunk is long enough ago
	shrunk time.Time
}

func (s *sink) Configure() error {
	if s.CompressionType == "none" && s.CompressionLevel != 0 {
		return sdk.OptionError("compression_level", errors.New(`nothing is compressed: set compression_type = "deflate", or remove this`))
	}
	return nil
}

func (s *sink) Drain() error {
	tx, err := sdk.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback()
	if s.limit == 0 || time.Since(s.shrunk) >= shrunkFor {
		s.limit = sdk.Self().BatchSize
	}
	if err := tx.Take(&s.batch, s.limit, time.Minute); err != nil {
		return err
	}
	switch err, events := s.send(), s.batch.Len(); {
	case err == nil:
	case errors.Is(err, avro.ErrTooLarge) && events == 1:
		s.limit = 0 // this event was the cause, not their number
		if err := tx.Reject(0, s.describe(err)); err != nil {
			return err
		}
	case errors.Is(err, avro.ErrTooLarge):
		s.shrink(events/2, err)
		return nil
	case errors.Is(err, avro.ErrFailed) && events > flumeCapacity: // Flume does not tell a full channel from a call that never fits
		s.shrink(flumeCapacity, err)
		return nil
	default:
		return errors.New(s.describe(err))
	}
	return tx.Commit()
}

func (s *sink) describe(err error) string {
	return "cannot send to " + s.Address.Address() + ": " + err.Error()
}

func (s *sink) shrink(limit int, cause error) {
	s.limit, s.shrunk = limit, time.Now()
	sdk.Warn(s.describe(cause) + "; trying " + strconv.Itoa(limit) + " events at a time. If this recurs, lower batch_size")
}

func (s *sink) send() (err error) {
	if s.link != nil && (s.link.stale() || s.ResetConnectionInterval > 0 && time.Since(s.link.made) >= s.ResetConnectionInterval) {
		s.disconnect()
	}
	if s.link == nil {
		if s.link, err = s.connect(); err != nil {
			return err
		}
	}
	s.records.Encode(&s.batch)
	events := s.batch.Len()
	if err = s.link.call(events, s.records.Range(0, events)); errors.Is(err, avro.ErrHandshake) {
		err = s.link.call(events, s.records.Range(0, events)) // now with the hash that the server gave
	}
	if err != nil {
		s.disconnect()
	}
	return err
}

func (s *sink) disconnect() {
	s.link.close()
	s.link = nil
}
