package avro

import sdk "github.com/flumewasm/flumewasm/sdk/go"

// AddEvent adds to b the event that p holds, and returns how many headers it has.
// It adds nothing unless p is exactly one event, with at most maxHeaders.
func AddEvent(b *sdk.Batch, p []byte, maxHeaders int) (headers int, ok bool) {
	trial := decoder{rest: p}
	headers = trial.skipMap()
	if trial.bytes(); trial.err != nil || len(trial.rest) > 0 || headers > maxHeaders {
		return 0, false
	}
	(&decoder{rest: p}).event(b)
	return headers, true
}
