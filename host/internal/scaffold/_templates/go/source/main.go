package main

import (
	"strconv"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

type counter struct {
	UpTo int `option:"up_to" default:"10" min:"0" help:"The last number."`

	batch sdk.Batch
}

func (c *counter) Poll() error {
	// The cursor commits with the events, so it is right after a failure or a restart too.
	cursor, err := sdk.Cursor()
	if err != nil {
		return err
	}
	last, _ := strconv.Atoi(string(cursor["last"]))
	if last >= c.UpTo {
		return sdk.ErrDone
	}
	c.batch.Reset()
	var digits [20]byte
	for i := range min(c.UpTo-last, 1000) {
		c.batch.Add(strconv.AppendInt(digits[:0], int64(last+i+1), 10))
	}
	_, err = sdk.Send(&c.batch, func(tx *sdk.Transaction, count int) error {
		return tx.SetCursor("last", []byte(strconv.Itoa(last+count)))
	})
	return err
}

func init() {
	sdk.Register[counter]("__NAME__", "Counts, and goes on where it left off.")
}

func main() {}
