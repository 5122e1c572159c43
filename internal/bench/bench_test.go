package main

import "testing"

func TestWrongOutputFailsATrial(t *testing.T) {
	*home = t.TempDir()
	k := newTask("access", 2, unchanged)
	var got []string
	for line := range k.chunks(1) {
		got = append(got, string(line))
	}
	a, b := got[0], got[1]
	for _, c := range []struct {
		name, output    string
		anyOrder, right bool
	}{
		{"whole", a + b, false, true},
		{"swapped", b + a, false, false},
		{"swapped where order is free", b + a, true, true},
		{"lost", a, true, false},
		{"repeated", a + b + b, true, false},
		{"garbled", a + "x" + b[1:], true, false},
		{"half a line more", a + b + "x", true, false},
	} {
		k.anyOrder = c.anyOrder
		_, err := try(t.Context(), func(run *trial) {
			run.write("out.log", c.output)
			k.verify(run)
		})
		if (err == nil) != c.right {
			t.Errorf("%s: %v", c.name, err)
		}
	}
}

func TestGoalsUseMediansAndTheBestRival(t *testing.T) {
	r := result{samples: map[string][]figures{
		"ours": {{rate: 900}, {rate: 30}, {rate: 1}},
		"slow": {{rate: 5}},
		"fast": {{rate: 20}},
	}}
	for want, rivals := range map[string][]string{
		"6.00x met":        {"slow"},
		"1.50x **missed**": {"slow", "fast"},
		" not measured":    {"slow", "absent"},
	} {
		if _, value, _, verdict := (goal{of: "ours", figure: rate, rivals: rivals, atLeast: 2}).judge(r); value+" "+verdict != want {
			t.Errorf("against %v: %s %s, want %s", rivals, value, verdict, want)
		}
	}
}
