package cli

import (
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/abi/kernel"
	"github.com/flumewasm/flumewasm/channel/file"
)

func (a *app) dumpCommand() *cobra.Command {
	var format string
	command := a.onFileChannels("dump", "Print the events that each file channel holds, oldest first",
		`They stay in the channel. Events that cannot be read are reported, and make it exit with 1.`,
		func(j *channelJob) error { return dumpChannel(j, format) })
	command.Flags().StringVar(&format, "format", "text", "text (the bodies) or json (with the headers)")
	command.Args = cobra.MatchAll(command.Args, func(*cobra.Command, []string) error {
		if format != "text" && format != "json" {
			return fmt.Errorf("--format is text or json, not %q", format)
		}
		return nil
	})
	return command
}

// dumpChannel renders as sinks do, so that an http source can take the output back.
func dumpChannel(j *channelJob, format string) error {
	render, _, err := kernel.Prepare("render", abi.Pairs(nil).AddString("format", format).AddBool("newline", true))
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
