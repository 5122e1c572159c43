package sdk_test

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

// lineSource sends the lines of its input that its cursor has not passed.
type lineSource struct {
	Input sdk.Stdin `option:"input"`
	batch sdk.Batch
}

func (s *lineSource) Poll() error {
	cursor, err := sdk.Cursor()
	if err != nil {
		return err
	}
	offset, _ := strconv.Atoi(string(cursor["offset"]))
	data := make([]byte, 100)
	n, err := s.Input.ReadAt(data, int64(offset))
	if errors.Is(err, io.EOF) {
		return sdk.ErrDone
	}
	splitter, _ := sdk.NewSplitter(100, nil)
	if _, err := splitter.Split(&s.batch, data[:n], true); err != nil {
		return err
	}
	_, err = sdk.Send(&s.batch, func(tx *sdk.Transaction, n int) error {
		return tx.SetCursor("offset", strconv.AppendInt(nil, int64(offset+splitter.End(n)), 10))
	})
	return err
}

// lineSink writes bodies, and refuses empty ones.
type lineSink struct {
	Output sdk.Stdout `option:"output"`
}

func (s *lineSink) Deliver(b *sdk.Batch) error {
	for _, e := range b.All() {
		if len(e.Body()) == 0 {
			e.Reject("empty")
		} else if _, err := s.Output.Write(e.Body()); err != nil {
			return err
		}
	}
	return nil
}

var onDrain func() error

type drainer struct{}

func (*drainer) Drain() error { return onDrain() }

func init() {
	sdk.Register[lineSource]("lines", "")
	sdk.Register[lineSink]("lines", "")
	sdk.Register[drainer]("drainer", "")
}

func newLineSource(t *testing.T, batchSize int) *sdktest.Runner {
	input := &sdktest.Resource{Read: strings.NewReader("a\r\nb\nc\nd\ne").ReadAt}
	return sdktest.NewSource(t, "lines", sdktest.Options{"input": input, "batch_size": batchSize})
}

var fiveLines = []string{"a", "b", "c", "d", "e"}

func TestSendSplitsWhatIsTooLargeAndWaitsWhileFull(t *testing.T) {
	source := newLineSource(t, 100)
	source.TransactionCapacity, source.CommitErrors = 2, []error{sdk.ErrFull, sdk.ErrThrottled, nil, sdk.ErrFull}
	same(t, source.Run(), nil)
	same(t, sdktest.Bodies(source.Events), fiveLines)
	same(t, []any{source.Commits, source.Done}, []any{3, true})
}

func TestACursorResumesAfterAFailure(t *testing.T) {
	source := newLineSource(t, 2)
	source.CommitErrors = []error{nil, errors.New("the disk broke")}
	if err := source.Run(); err == nil || err.Error() != "the disk broke" {
		t.Fatalf("got %v", err)
	}
	same(t, source.Cursor, map[string]string{"offset": "5"})
	source.Restart()
	same(t, source.Run(), nil)
	same(t, sdktest.Bodies(source.Events), fiveLines)
}

func TestSendGivesUpAtAStopWhenTheInputCanBeReadAgain(t *testing.T) {
	source := newLineSource(t, 100)
	source.CommitErrors = []error{sdk.ErrStopping}
	same(t, source.Run(), nil)
	same(t, []any{len(source.Events), len(source.Cursor), source.Done}, []any{0, 0, false})
}

func TestAFailedDeliveryComesAgainAndRejectsOnce(t *testing.T) {
	var written []string
	down := true
	sink := sdktest.NewSink(t, "lines", sdktest.Options{"output": &sdktest.Resource{Write: func(p []byte) error {
		if down {
			return sdk.ErrClosed
		}
		written = append(written, string(p))
		return nil
	}}})
	sink.Events = sdktest.Events("", "a", "b")
	if err := sink.Run(); err == nil || len(sink.Events) != 3 || len(sink.Rejected) != 0 {
		t.Fatalf("got %v, with %v left and %v rejected", err, sink.Events, sink.Rejected)
	}
	down = false
	same(t, sink.Run(), nil)
	same(t, written, []string{"a", "b"})
	same(t, sink.Rejected, []sdktest.Rejection{{Reason: "empty"}})
	same(t, sink.Events, nil)
}

func TestATransactionSpansTakes(t *testing.T) {
	var positions []uint64
	commit := false
	onDrain = func() error {
		tx, _ := sdk.Begin()
		var b sdk.Batch
		for tx.Take(&b, 2, time.Second) == nil {
			if positions = append(positions, b.Position()); b.Position() == 2 {
				b.Event(1).Reject("the fourth")
			}
		}
		if !commit {
			return sdk.ErrIdle
		}
		return errors.Join(tx.Reject(0, "the first"), tx.Commit(), sdk.ErrIdle)
	}
	sink := sdktest.NewSink(t, "drainer", nil)
	sink.Events = sdktest.Events(fiveLines...)
	same(t, sink.Run(), nil)
	commit = true
	same(t, sink.Run(), nil)
	same(t, positions, []uint64{0, 2, 4, 0, 2, 4})
	same(t, sink.Rejected, []sdktest.Rejection{{Event: sdktest.Event{Body: "a"}, Reason: "the first"}, {Event: sdktest.Event{Body: "d"}, Reason: "the fourth"}})
}

func TestWaitLogsAndCounters(t *testing.T) {
	onDrain = func() error {
		ready, err := sdk.Wait(nil, time.Hour)
		sdk.Warn(strconv.Itoa(len(ready)) + " ready")
		sdk.Count("waits", 2)
		return err
	}
	sink := sdktest.NewSink(t, "drainer", nil)
	before, _ := sink.Step()
	same(t, sink.Stop(), nil)
	after, err := sink.Step()
	same(t, []any{before, after, err}, []any{true, false, nil})
	same(t, sink.Logs, []string{"warn: 0 ready", "warn: 0 ready"})
	same(t, sink.Counters, map[string]int{"waits": 4})
}
