package avro

import (
	"strings"
	"testing"
)

func TestTheFirstRuleThatMatchesDecides(t *testing.T) {
	rules, err := parseRules([]string{"deny:ip:10.0.0.7, Allow : IP : 10.0.0.0/8", "allow:ip:192.0.?.*", "allow:name:localhost", "allow:ip:2001:DB8::1", "deny:name:*"})
	if err != nil {
		t.Fatal(err)
	}
	for peer, want := range map[string]bool{
		"10.0.0.7:1": false, "10.0.0.70:1": true, "[::ffff:10.0.0.7]:1": false, "[::ffff:10.2.3.4]:1": true, "192.0.2.9:1": true,
		"192.0.22.9:1": false, "127.0.0.1:1": true, "[::1]:1": true, "[2001:db8::1]:1": true, "[2001:db8::2]:1": false, "": false,
	} {
		if rules.allow(peer) != want {
			t.Errorf("%q: want %v", peer, want)
		}
	}
	if !rules[:1].allow("192.0.2.1:1") {
		t.Error("a sender that matches no rule was refused")
	}
}

func TestMistakesInRules(t *testing.T) {
	for rule, want := range map[string]string{
		"10.0.0.1": "is not a rule", "permit:ip:*": "is not a rule", "allow:name:*.example.org": "never looked up",
		"allow:ip:10.0.0": "has no address", "allow:ip:10.0.0.0/33": "has no address", "deny:ip:[1-9]*": "has no address", "deny:ip:": "has no address",
	} {
		if _, err := parseRules([]string{rule}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", rule, err, want)
		}
	}
}
