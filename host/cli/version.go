package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(command *cobra.Command, _ []string) {
			fmt.Fprintf(command.OutOrStdout(), "flumewasm %s (ABI v1, %s, %s/%s)\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}

// version comes from the module's tag or commit, which the go command records.
func version() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(cmp.Or(info, &debug.BuildInfo{}).Main.Version, "(devel)")
}
