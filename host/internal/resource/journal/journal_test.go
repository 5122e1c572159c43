package journal

import (
	"errors"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
)

func TestAGuestChoosesOnlyWhereToStart(t *testing.T) {
	words, err := arguments(abi.Pairs(nil).AddInt("since", 1_700_000_000_000_042).AddBool("follow", true).AddString("journal_dir", "other"))
	if got := strings.Join(words, " "); err != nil || got != "--follow --since=@1700000000.000042" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := arguments(abi.Pairs(nil).AddString("cursor", "s=1 --merge")); !errors.Is(err, abi.Invalid) {
		t.Errorf("a cursor with an option in it gives %v", err)
	}
}

func TestMistakesAreShownAtTheirSetting(t *testing.T) {
	for want, settings := range map[string]abi.Pairs{
		`matches: "--merge" is not FIELD=value`:   abi.Pairs(nil).AddString("matches", "--merge"),
		`matches: "_uid=0" is not FIELD=value`:    abi.Pairs(nil).AddString("matches", "_uid=0"),
		"namespace: set journal_dir or namespace": abi.Pairs(nil).AddString("journal_dir", ".").AddString("namespace", "a"),
		"journal_dir: open ":                      abi.Pairs(nil).AddString("journal_dir", "absent"),
		"cannot run ":                             abi.Pairs(nil).AddString("journalctl", "./absent"),
	} {
		grant, err := newJournal(&resource.Environment{Dir: t.TempDir()}, settings)
		if err == nil {
			err = grant.Check()
		}
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
