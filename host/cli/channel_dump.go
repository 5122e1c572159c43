package cli

import (
	"math"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/abi/kernel"
	"github.com/flumewasm/flumewasm/channel/file"
)

func (a *app) dumpCommand() *cobra.Command {
	var as *format
	command := a.onFileChannels("dump", "Print the events that each file channel holds, oldest first",
		`They stay in the channel. Events that cannot be read are reported, and make it exit with 1.`,
		func(j *channelJob) error { return dumpChannel(j, *as) })
	as = formatFlag(command, "format", textFormat, "the bodies as text, or JSON with the headers")
	return command
}

// dumpChannel renders as sinks do, so that an http source can take the output back.
func dumpChannel(j *channelJob, as format) error {
	render, _, err := kernel.Prepare("render", abi.Pairs(nil).AddString("format", string(as)).AddBool("newline", true))
	if err != nil {
		return err
	}
	var result []byte
	emit := func(b *abi.Batch) (err error) {
		if result, err = render.Apply(result[:0], b, kernel.Budget{Output: math.MaxInt32}); err == nil {
			_, err = j.out.Write(result[4+4*b.Len():]) // past the count and the texts' ends
		}
		return err
	}
	r, err := j.run(func(config file.Config, progress file.Progress) (*file.Report, error) {
		if term.IsTerminal(int(os.Stdout.Fd())) {
			progress = nil // the events show it
		}
		return file.Dump(config, emit, progress)
	})
	if err != nil || r.LostEvents == 0 {
		return err
	}
	listFindings(j.stderr, r)
	return errChannelDamaged
}
