package sdk

import (
	"time"

	"github.com/flumewasm/flumewasm/abi"
)

// Command is an option type that grants running the command line that the operator wrote.
type Command struct{ grant }

func (*Command) optionType() abi.Type { return abi.TypeCommand }

// Run starts the command. Close one Process before starting the next.
func (c *Command) Run() (Process, error) {
	handle, err := c.Open(nil)
	return Process{handle}, err
}

// Journal is an option type that grants reading the systemd journal, through the operator's filters.
type Journal struct{ grant }

func (*Journal) optionType() abi.Type { return abi.TypeJournal }

// JournalQuery says which entries to read. The zero value means all that are there now.
type JournalQuery struct {
	Cursor string    // start at this entry, or at the next if it is gone
	Since  time.Time // without a Cursor, start at this time
	Follow bool      // go on with new entries
}

// Entries starts a process whose output is entries in the Journal Export Format.
func (j *Journal) Entries(q JournalQuery) (Process, error) {
	handle, err := j.Open(Pairs(nil).AddString("cursor", q.Cursor).AddInt("since", max(q.Since.UnixMicro(), 0)).AddBool("follow", q.Follow))
	return Process{handle}, err
}

// Process is a running program. Read gives its standard output and never blocks; io.EOF comes once it has exited.
// Wait reports it while Read or Stderr has something. Close ends it.
type Process struct{ Handle }

// Stderr returns what the program has written to standard error since the last call,
// and how many bytes before that the agent had no room for.
func (p Process) Stderr() (text []byte, forgotten int, err error) {
	result, err := p.Control("stderr", nil)
	text, _ = result.Get("text")
	return text, int(result.Int("forgotten")), err
}

// Terminate ends the program and its children. What they wrote can still be read.
func (p Process) Terminate() error {
	_, err := p.Control("terminate", nil)
	return err
}

// Status returns the exit code, which is -1 after a signal, and the same in words. Before the end it returns ErrAgain.
func (p Process) Status() (code int, text string, err error) {
	result, err := p.Control("status", nil)
	return int(result.Int("code")), result.Text("text"), err
}
