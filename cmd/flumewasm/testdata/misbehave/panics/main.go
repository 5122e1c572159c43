// Command panics is a module of plugins that panic.
package main

import (
	"strconv"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[source]("panics", "Counts to total. Each instance commits one event, and panics with the next one put.")
	sdk.Register[interceptor]("panics", "Panics at the event 2.")
	sdk.Register[sink]("panics", "Prints one batch, and panics at the next.")
}

func main() {}

type source struct {
	Total  int  `option:"total"`
	Always bool `option:"always"`

	committed bool
}

func (s *source) Poll() error {
	cursor, err := sdk.Cursor()
	if err != nil {
		return err
	}
	next, _ := strconv.Atoi(string(cursor["next"]))
	if next == s.Total {
		return sdk.ErrDone
	}
	var b sdk.Batch
	b.Add([]byte(strconv.Itoa(next)))
	_, err = sdk.Send(&b, func(tx *sdk.Transaction, _ int) error {
		err := tx.SetCursor("next", []byte(strconv.Itoa(next+1)))
		if s.committed || s.Always {
			panic("the source fell over")
		}
		return err
	})
	s.committed = err == nil
	return err
}

type interceptor struct{ seen map[string]bool }

func (i *interceptor) Intercept(e sdk.Event) error {
	if string(e.Body()) == "2" {
		i.seen["2"] = true
	}
	return nil
}

type sink struct {
	Out sdk.Stdout `option:"out"`

	delivered bool
}

func (s *sink) Deliver(b *sdk.Batch) error {
	if s.delivered {
		panic("the sink fell over")
	}
	s.delivered = true
	var lines []byte
	for _, e := range b.All() {
		lines = append(append(lines, e.Body()...), '\n')
	}
	_, err := s.Out.Write(lines)
	return err
}
