package abi

import (
	"strings"
	"testing"
)

var (
	choice   = Option{Type: TypeString, Choices: []string{"text", "json"}}
	boolean  = Option{Type: TypeBool}
	integer  = Option{Type: TypeInt, Min: "-1", Max: "10"}
	fraction = Option{Type: TypeFloat, Min: "0", Max: "1"}
	duration = Option{Type: TypeDuration, Max: "24h"}
	size     = Option{Type: TypeSize}
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		option     Option
		text, want string
	}{
		{Option{Type: TypeString}, " as is ", " as is "},
		{Option{Type: TypeSecret}, " as is ", " as is "},
		{choice, "JSON", "json"},
		{boolean, "True", "true"},
		{integer, " -1 ", "-1"},
		{integer, "010", "10"},
		{fraction, "1e-3", "0.001"},
		{duration, "1m 30s", "90000000000"},
		{duration, "0", "0"},
		{size, "512", "512"},
		{size, "64 mib", "67108864"},
		{size, "1.5KiB", "1536"},
		{size, "2GB", "2000000000"},
		{size, "8.2MB", "8200000"},
	} {
		if got, err := c.option.Parse(c.text); got != c.want || err != nil {
			t.Errorf("%s %q: %q, %v", c.option.Type, c.text, got, err)
		}
	}
}

func TestDefaults(t *testing.T) {
	for want, o := range map[string]Option{"": {Shape: List}, "a,b": {Default: "a,b"}, "a|b": {Default: "a,b", Shape: List}} {
		if got := o.Defaults(); strings.Join(got, "|") != want || want == "" && got != nil {
			t.Errorf("%+v: %q", o, got)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct {
		option Option
		texts  []string
		want   string
	}{
		{choice, []string{"xml", ""}, `not one of "text", "json"`},
		{boolean, []string{"yes", ""}, "neither true nor false"},
		{integer, []string{"1.0", "", "1,000", "99999999999999999999"}, "not a whole number"},
		{integer, []string{"-2"}, "the least is -1"},
		{integer, []string{"11"}, "the most is 10"},
		{fraction, []string{"NaN", "inf", "0,5"}, "not a number"},
		{duration, []string{"30", "-1s", "1d", ""}, "a number and a unit"},
		{duration, []string{"25h"}, "the most is 24h"},
		{size, []string{"64M", "MiB", "-1KiB", "1e30", "", "1,5MB"}, "a number and a unit"},
	} {
		for _, text := range c.texts {
			if _, err := c.option.Parse(text); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s %q: %v", c.option.Type, text, err)
			}
		}
	}
}

func FuzzParsedValuesParseAsThemselves(f *testing.F) {
	for _, text := range []string{"1", "0.5", "TRUE", "Text", "1h", "4TiB"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, o := range []Option{choice, boolean, integer, fraction, duration, size} {
			once, err := o.Parse(text)
			if err != nil {
				continue
			}
			written := once
			if o.Type == TypeDuration {
				written += "ns"
			}
			if twice, err := o.Parse(written); twice != once || err != nil {
				t.Fatalf("%s: %q, then %q, %v", o.Type, once, twice, err)
			}
		}
	})
}
