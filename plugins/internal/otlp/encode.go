package otlp

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/flumewasm/flumewasm/plugins/internal/moment"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// Encoder turns events into the parts of a protobuf Request.
type Encoder struct {
	// Of the event in hand: the fields of the Resource and the scope, and those beside each.
	resource, scope, besideResource, besideScope []byte
}

// syslogSeverities are the severity numbers that the OpenTelemetry data model gives to syslog's levels.
var syslogSeverities = [...]uint64{21, 19, 18, 17, 13, 10, 9, 5}

// AppendRecord appends an event as a member of a scope. now is its observed time, unless it has one.
func (c *Encoder) AppendRecord(out []byte, e sdk.Event, now int64) []byte {
	c.resource, c.scope, c.besideResource, c.besideScope = c.resource[:0], c.scope[:0], c.besideResource[:0], c.besideScope[:0]
	out, start := begin(out, groupMembers)
	nanos, timed := moment.UnixNano(e)
	if timed {
		out = appendNumber(out, recordTime, uint64(nanos))
	}
	var written uint // a bit for each field's number
	for key, value := range e.Headers() {
		switch tag := recordTag(key); {
		case timed && (tag == recordTime || string(key) == moment.Millis):
		case tag != 0:
			var fits bool
			if out, fits = appendField(out, tag, value); fits {
				written |= 1 << (tag >> 3)
			} else {
				out = appendAttribute(out, recordAttributes, key, value)
			}
		case !c.addToOwner(key, value):
			out = appendAttribute(out, recordAttributes, bytes.TrimPrefix(key, []byte(escapePrefix)), value)
		}
	}
	if written&(1<<(recordObserved>>3)) == 0 {
		out = appendNumber(out, recordObserved, uint64(now))
	}
	if level, _ := e.Header("Severity"); written&(1<<(recordSeverity>>3)) == 0 && len(level) == 1 && level[0]-'0' < 8 {
		out = appendNumber(out, recordSeverity, syslogSeverities[level[0]-'0'])
	}
	return end(appendValue(out, recordBody, e.Body()), start)
}

// appendField is false for a value that the field cannot hold, and a server would refuse.
func appendField(out []byte, tag int, value []byte) (_ []byte, fits bool) {
	switch tag {
	case recordSeverityText, recordEventName:
		if utf8.Valid(value) {
			return appendBytes(out, tag, value), true
		}
	case recordTraceID, recordSpanID:
		var room [16]byte
		if tag == recordTraceID && len(value) == 32 || tag == recordSpanID && len(value) == 16 {
			if id, ok := appendFromHex(room[:0], value); ok {
				return appendBytes(out, tag, id), true
			}
		}
	default:
		n, err := strconv.ParseUint(string(value), 10, 64)
		if err == nil && (tag != recordSeverity || n <= 24) && (tag != recordFlags || n < 1<<32) {
			return appendNumber(out, tag, n), true
		}
	}
	return out, false
}

// addToOwner reports whether a header belongs to the resource or the scope.
func (c *Encoder) addToOwner(key, value []byte) bool {
	switch {
	case hasPrefix(key, resourcePrefix):
		c.AddToResource(key[len(resourcePrefix):], value)
	case hasPrefix(key, scopePrefix):
		c.scope = appendAttribute(c.scope, scopeAttributes, key[len(scopePrefix):], value)
	case string(key) == scopeNameHeader:
		c.scope = appendBytes(c.scope, scopeName, validText(value))
	case string(key) == scopeVersionHeader:
		c.scope = appendBytes(c.scope, scopeVersion, validText(value))
	case string(key) == scopeSchemaHeader:
		c.besideScope = appendBytes(c.besideScope, groupSchemaURL, validText(value))
	case string(key) == resourceSchemaHeader:
		c.besideResource = appendBytes(c.besideResource, groupSchemaURL, validText(value))
	default:
		return false
	}
	return true
}

// ResourceHeader returns the header that holds an attribute of the resource.
func ResourceHeader(attribute string) string { return resourcePrefix + attribute }

// AddToResource gives the last record's resource an attribute.
func (c *Encoder) AddToResource(key, value []byte) {
	c.resource = appendAttribute(c.resource, resourceAttributes, key, value)
}

// AppendOwners appends the last record's resource and scope, as a ResourceLogs with one scope and no records.
func (c *Encoder) AppendOwners(out []byte) []byte {
	out = append(appendBytes(out, groupOwner, c.resource), c.besideResource...)
	out, start := begin(out, groupMembers)
	return end(append(appendBytes(out, groupOwner, c.scope), c.besideScope...), start)
}

// AppendGroup adds to a Request some records that have the same owners.
func AppendGroup(request, owners, records []byte) []byte {
	var w wire
	request, start := begin(request, requestResourceLogs)
	for f := (field{}); w.next(&owners, &f); {
		if f.tag != groupMembers {
			request = appendBytes(request, f.tag, f.bytes)
			continue
		}
		out, scope := begin(request, groupMembers)
		request = end(append(append(out, f.bytes...), records...), scope)
	}
	return end(request, start)
}

func appendAttribute(out []byte, tag int, key, value []byte) []byte {
	out, start := begin(out, tag)
	return end(appendValue(appendBytes(out, pairKey, validText(key)), pairValue, value), start)
}

// appendValue writes text that is not UTF-8 as bytes. As a string, it would spoil the whole request.
func appendValue(out []byte, tag int, value []byte) []byte {
	kind := valueString
	if !utf8.Valid(value) {
		kind = valueBytes
	}
	out, start := begin(out, tag)
	return end(appendBytes(out, kind, value), start)
}

func validText(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	return bytes.ToValidUTF8(text, []byte("\ufffd"))
}
