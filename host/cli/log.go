package cli

import (
	"fmt"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

func (a *app) openLog() error {
	level, err := zapcore.ParseLevel(a.logLevel)
	if err != nil || level > zap.ErrorLevel {
		return fmt.Errorf("--log-level is debug, info, warn or error, not %q", a.logLevel)
	}
	settings := zap.NewProductionEncoderConfig()
	settings.TimeKey, settings.EncodeTime, settings.EncodeDuration = "time", zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(settings)
	if a.logFormat == textFormat {
		settings.EncodeLevel, settings.ConsoleSeparator = zapcore.CapitalLevelEncoder, " "
		encoder = zapcore.NewConsoleEncoder(settings)
	}
	a.logger = zap.New(zapcore.NewCore(encoder, zapcore.AddSync(a.stderr), level))
	return nil
}
