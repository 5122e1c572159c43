package abi

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Parse checks one value of a string, number, bool, duration or size option, as an operator writes it,
// and returns it as the guest receives it. Other types pass unchanged.
func (o *Option) Parse(text string) (string, error) {
	switch o.Type {
	case TypeString:
		return o.parseChoice(text)
	case TypeBool:
		if lower := strings.ToLower(text); lower == "true" || lower == "false" {
			return lower, nil
		}
		return "", errors.New(strconv.Quote(text) + " is neither true nor false")
	case TypeFloat:
		f, err := parseBounded(o, text, parseFloat)
		return strconv.FormatFloat(f, 'f', -1, 64), err
	case TypeInt:
		return formatInt(parseBounded(o, text, parseInt))
	case TypeDuration:
		return formatInt(parseBounded(o, text, parseDuration))
	case TypeSize:
		return formatInt(parseBounded(o, text, parseSize))
	}
	return text, nil
}

// Defaults returns the values that an option has when it is left out. The default of a list is separated by commas.
func (o *Option) Defaults() []string {
	switch {
	case o.Default == "":
		return nil
	case o.Shape == List:
		return strings.Split(o.Default, ",")
	}
	return []string{o.Default}
}

func formatInt(n int64, err error) (string, error) { return strconv.FormatInt(n, 10), err }

func (o *Option) parseChoice(text string) (string, error) {
	if len(o.Choices) == 0 || slices.Contains(o.Choices, text) {
		return text, nil
	}
	for _, choice := range o.Choices {
		if strings.EqualFold(choice, text) {
			return choice, nil
		}
	}
	return "", errors.New(strconv.Quote(text) + ` is not one of "` + strings.Join(o.Choices, `", "`) + `"`)
}

func parseBounded[T cmp.Ordered](o *Option, text string, parse func(string) (T, error)) (T, error) {
	value, err := parse(strings.TrimSpace(text))
	if err != nil {
		return value, err
	}
	if least, err := parse(o.Min); err == nil && value < least {
		return value, errors.New(text + " is too small: the least is " + o.Min)
	}
	if most, err := parse(o.Max); err == nil && value > most {
		return value, errors.New(text + " is too large: the most is " + o.Max)
	}
	return value, nil
}

func parseInt(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, errors.New(strconv.Quote(text) + " is not a whole number of at most 18 digits")
	}
	return n, nil
}

func parseFloat(text string) (float64, error) {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, errors.New(strconv.Quote(text) + " is not a number")
	}
	return f, nil
}

func parseDuration(text string) (int64, error) {
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || d < 0 {
		return 0, errors.New(strconv.Quote(text) + ` is not a duration: write a number and a unit, such as "500ms", "30s", "5m" or "24h"`)
	}
	return int64(d), nil
}

func parseSize(text string) (int64, error) {
	number := strings.TrimRight(text, "KMGTIBkmgtib ")
	unit := strings.ToLower(strings.TrimSpace(text[len(number):]))
	scale := map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	}[unit]
	f, err := parseFloat(number)
	if err != nil || scale == 0 || f < 0 || f*scale > 1<<62 {
		return 0, errors.New(strconv.Quote(text) + ` is not a size: write a number and a unit, such as "512KiB", "64MiB" or "2GB"`)
	}
	return int64(math.Round(f * scale)), nil
}
