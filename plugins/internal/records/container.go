package records

import (
	"bytes"
	"time"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// stream is the output of a container that a line came from.
type stream uint8

const (
	noStream stream = iota // text, or a line that is not in the container format
	stdout
	stderr
	streamCount
)

var streamNames = [streamCount]string{"", "stdout", "stderr"}

// setOrigin leaves the record in noStream unless both fields make sense.
func (l *record) setOrigin(name, stamp []byte) bool {
	var at time.Time
	if at.UnmarshalText(stamp) != nil {
		return false
	}
	for s := stdout; s < streamCount; s++ {
		if string(name) == streamNames[s] {
			l.stream, l.millis = s, at.UnixMilli()
		}
	}
	return l.stream != noStream
}

// unwrapCRI reads "time stream tags text", where the first tag is P for a piece or F for a line's last one.
func (l *record) unwrapCRI() {
	stamp, rest := cutAt(l.body, ' ')
	name, rest := cutAt(rest, ' ')
	tags, text := cutAt(rest, ' ')
	tag, _ := cutAt(tags, ':')
	if (string(tag) == "P" || string(tag) == "F") && l.setOrigin(name, stamp) {
		l.body, l.partial = text, tag[0] == 'P'
	}
}

func cutAt(p []byte, separator byte) (before, after []byte) {
	if i := bytes.IndexByte(p, separator); i >= 0 {
		return p[:i], p[i+1:]
	}
	return p, nil
}

func newDockerParser() (*sdk.JSON, error) { return sdk.NewJSON("log", "stream", "time") }

// unwrapDocker reads the json-file format, where only the last piece of a line ends in LF.
func (l *record) unwrapDocker(objects *sdk.Objects, i int) {
	log := objects.Field(i, 0)
	if log.Kind != sdk.JSONString || !l.setOrigin(objects.Field(i, 1).Text, objects.Field(i, 2).Text) {
		return
	}
	text, ended := bytes.CutSuffix(log.Text, []byte{'\n'})
	if ended {
		text = bytes.TrimSuffix(text, []byte{'\r'})
	}
	l.body, l.partial = text, !ended
}
