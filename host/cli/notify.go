package cli

import (
	"github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"
)

// notify tells systemd of a change of state. It does nothing outside a unit of Type=notify.
func (a *app) notify(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		a.logger.Warn("could not notify systemd", zap.Error(err))
	}
}

// reloadStatus is for `systemctl status`, which any user may run, so it quotes nothing of the config.
func reloadStatus(err error) string {
	if err != nil {
		return "The last reload failed, and the old config runs on. See the log."
	}
	return "The config was reloaded."
}
