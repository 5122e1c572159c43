// Package lookup is the interceptor that adds headers from a table.
package lookup

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/flumewasm/flumewasm/plugins/interceptor/internal/stamp"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[interceptor]("lookup", "Finds a header's value in a CSV table, and adds the other cells of its row as headers.")
}

type interceptor struct {
	Table            sdk.Data          `option:"table,required" help:"The CSV file. One row names the columns; cells are separated by commas, semicolons, tabs or bars."`
	Header           string            `option:"header,required" help:"The header whose value is looked up."`
	KeyColumn        string            `option:"key_column" help:"The column to find it in. Without this, the one named like the header."`
	Columns          []string          `option:"columns" help:"The columns that become headers, spelled as the headers should be. Without this, all the others do, in lower case with _ for spaces."`
	Prefix           string            `option:"prefix" help:"Text to put before the name of each column's header."`
	Defaults         map[string]string `option:"defaults" help:"Headers for an event that has no row. Without them it passes unchanged."`
	IgnoreCase       bool              `option:"ignore_case" default:"false" help:"Let a value match a key in another letter case."`
	PreserveExisting bool              `option:"preserve_existing" default:"false" help:"Leave a header alone where an event already has it."`
	Charset          string            `option:"charset" help:"The table's encoding, such as windows-1252. UTF-8, and UTF-16 with a byte order mark, need no setting."`

	table         *table
	defaultNames  []string
	defaultValues []string
	folded        []byte
}

func (l *interceptor) Configure() error {
	if err := stamp.CheckName("header", l.Header); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(l.Defaults)) {
		if err := stamp.CheckName("defaults", name); err != nil {
			return err
		}
		l.defaultNames, l.defaultValues = append(l.defaultNames, name), append(l.defaultValues, l.Defaults[name])
	}
	text, err := decode(l.Table, l.Charset)
	if err != nil {
		return err
	}
	l.Table = nil
	l.table, err = readTable(text, layout{cmp.Or(l.KeyColumn, l.Header), l.Columns, l.Prefix, l.IgnoreCase})
	if errors.As(err, new(columnError)) {
		return sdk.OptionError("columns", err)
	}
	return sdk.OptionError("table", err)
}

func (l *interceptor) Start() error {
	if len(l.table.rows) == 0 {
		sdk.Warn("the table names its columns but has no rows, so no event will be found in it")
	}
	return nil
}

func (l *interceptor) InterceptBatch(b *sdk.Batch) error {
	missed := 0
	for i := range b.Len() {
		e := b.Event(i)
		key, _ := e.Header(l.Header)
		if key = bytes.TrimSpace(key); l.IgnoreCase {
			l.folded = appendFolded(l.folded[:0], key)
			key = l.folded
		}
		if row, found := l.table.rows[string(key)]; found {
			l.set(e, l.table.names, l.table.cellsOf(row))
		} else {
			l.set(e, l.defaultNames, l.defaultValues)
			missed++
		}
	}
	sdk.Count("missed", missed)
	return nil
}

func (l *interceptor) set(e sdk.Event, names, values []string) {
	for i, value := range values {
		if value == "" {
			continue
		}
		if l.PreserveExisting {
			if _, has := e.Header(names[i]); has {
				continue
			}
		}
		e.SetHeaderString(names[i], value)
	}
}

func appendFolded(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		dst, text = utf8.AppendRune(dst, unicode.ToLower(r)), text[size:]
	}
	return dst
}
