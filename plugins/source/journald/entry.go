package journald

import (
	"slices"
	"strings"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// Bounds on the headers of one entry. A field past them is left out, and the event is marked.
const (
	maxFields     = 512
	maxFieldBytes = 4 << 20
)

// entries turns the fields of entries into events.
type entries struct {
	Fields       []string `option:"fields" help:"More fields to copy to headers of the same name, such as \"_UID\", or \"*\" for all."`
	MaxFieldSize sdk.Size `option:"max_field_size" default:"1MiB" min:"1KiB" max:"8MiB" help:"A longer message or field is cut here, and its event gets the header truncated."`

	all bool

	batch   sdk.Batch // of whole entries
	cursors []byte    // theirs, end to end
	ends    []int
	cut     []bool
	last    string // the cursor that was committed last

	current entry
}

// entry is the one that is being read.
type entry struct {
	cursor, message []byte
	headers         sdk.Pairs
	count           int
	cut             bool
}

// headerOf returns the syslog source's name for a field, or "".
func headerOf(name []byte) string {
	switch string(name) {
	case "__REALTIME_TIMESTAMP":
		return "timestamp"
	case "_HOSTNAME":
		return "host"
	case "PRIORITY":
		return "Severity"
	case "SYSLOG_FACILITY":
		return "Facility"
	case "SYSLOG_IDENTIFIER":
		return "app_name"
	case "_PID":
		return "proc_id"
	case "_SYSTEMD_UNIT":
		return "unit"
	}
	return ""
}

// Configure implements sdk.Configurer.
func (e *entries) Configure() error {
	for i, name := range e.Fields {
		e.Fields[i] = strings.ToUpper(strings.TrimSpace(name))
	}
	e.all = slices.Contains(e.Fields, "*")
	return nil
}

func (e *entries) newScanner() *scanner {
	e.current = entry{}
	e.reset()
	return &scanner{limit: int(e.MaxFieldSize), wanted: e.wanted, field: e.field, end: e.end}
}

func (e *entries) reset() {
	e.batch.Reset()
	e.cursors, e.ends, e.cut = e.cursors[:0], append(e.ends[:0], 0), e.cut[:0]
}

func (e *entries) wanted(name []byte) bool {
	return string(name) == "MESSAGE" || string(name) == "__CURSOR" || headerOf(name) != "" || e.copies(name)
}

func (e *entries) copies(name []byte) bool {
	for _, field := range e.Fields {
		if field == string(name) {
			return true
		}
	}
	return e.all && string(name) != "MESSAGE"
}

func (e *entries) field(name, value []byte, cut bool) {
	c := &e.current
	if c.cut = c.cut || cut; e.copies(name) {
		c.add(string(name), value)
	}
	switch key := headerOf(name); {
	case string(name) == "__CURSOR":
		c.cursor = append(c.cursor[:0], value...)
	case string(name) == "MESSAGE":
		if len(c.message) > 0 { // a field may repeat
			c.message = append(c.message, '\n')
		}
		if c.message = append(c.message, value...); len(c.message) > int(e.MaxFieldSize) {
			c.message, c.cut = c.message[:e.MaxFieldSize], true
		}
	case key == "timestamp" && len(value) > 3:
		c.add(key, value[:len(value)-3]) // from microseconds
	case key != "" && key != "timestamp":
		c.add(key, value)
	}
}

func (c *entry) add(key string, value []byte) {
	if c.count == maxFields || len(c.headers) > maxFieldBytes {
		c.cut = true
		return
	}
	c.headers, c.count = c.headers.Add(key, value), c.count+1
}

// end passes over the entry at which a query starts, when that is the one that was committed last.
func (e *entries) end() {
	c := &e.current
	if len(c.cursor) > 0 && string(c.cursor) != e.last {
		event := e.batch.Add(c.message)
		for key, value := range c.headers.All() {
			event.SetHeaderBytes(key, value)
		}
		if c.cut {
			event.SetHeaderString("truncated", "true")
		}
		e.cursors = append(e.cursors, c.cursor...)
		e.ends, e.cut = append(e.ends, len(e.cursors)), append(e.cut, c.cut)
	}
	*c = entry{cursor: c.cursor[:0], message: c.message[:0], headers: c.headers[:0]}
}

// cursorAfter returns the cursor of the batch's nth event, counted from 1.
func (e *entries) cursorAfter(n int) []byte { return e.cursors[e.ends[n-1]:e.ends[n]] }
