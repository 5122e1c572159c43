// Package fields fills named templates, such as labels or columns, from events.
package fields

import (
	"errors"
	"maps"
	"slices"

	"github.com/flumewasm/flumewasm/plugins/internal/jsontext"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// Field is a name and its template.
type Field struct {
	Name     []byte
	Values   sdk.Texts // of each event in the last batch loaded
	renderer *sdk.Renderer
}

// List is sorted by name.
type List []Field

// Compile reads an option that maps names to templates, whose times are in UTC.
func Compile(option string, templates map[string]string) (list List, err error) {
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		if name == "" || templates[name] == "" {
			return nil, sdk.OptionError(option, errors.New("each entry needs a name and a value"))
		}
		renderer, err := sdk.NewRenderer(sdk.Format{Template: templates[name], NoNewline: true, TimeZone: "UTC"})
		if err != nil {
			return nil, sdk.OptionError(option, errors.New(name+": "+err.Error()))
		}
		list = append(list, Field{Name: []byte(name), renderer: renderer})
	}
	return list, nil
}

// Load fills in the values.
func (l List) Load(b *sdk.Batch) (err error) {
	for i := range l {
		if l[i].Values, err = l[i].renderer.Render(b); err != nil {
			return err
		}
	}
	return nil
}

// AppendMembers adds an event's values to the JSON object that out ends in, and leaves out the empty ones.
func (l List) AppendMembers(out []byte, event int) []byte {
	for i := range l {
		if value := l[i].Values.At(event); len(value) > 0 {
			out = jsontext.AppendString(jsontext.AppendName(out, l[i].Name), value)
		}
	}
	return out
}
