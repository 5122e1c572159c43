package redact

const (
	mailbox = `[\pL\pN._%+-]+(?:'[\pL\pN._%+-]+)?`
	domain  = `(?:[\pL\pN-]+\.)+\pL{2,}`

	// Credentials that can be told by their own shape, or by what a protocol puts before them.
	shapedToken = `\b(?:AKIA|ASIA)[0-9A-Z]{16}\b` + // AWS
		`|gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{22,}|glpat-[\w-]{20,}|npm_[A-Za-z0-9]{36}` +
		`|xox[abeprs]-[A-Za-z0-9-]{10,}` + // Slack
		`|\b[rs]k_(?:live|test)_[A-Za-z0-9]{16,}` + // Stripe
		`|AIza[\w-]{35}` + // Google
		`|\bsk-[\w-]{32,}` +
		`|eyJ[\w-]{8,}\.[\w-]{2,}\.[\w.-]*` + // JSON Web Token
		`|-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\z)` +
		`|(?i:\bbearer|authorization\\?["']?[:=] *\\?["']?(?:basic|token)) +(?P<secret>[\w.~+/-]{8,}=*)` +
		`|://[^\s:/@"]*:(?P<secret>[^\s/"]+)@` // in a URL

	// The value behind a telling name: in JSON, in JSON within a string, in single quotes, or bare.
	namedToken = `(?i:password|passwd|passphrase|secret|token|(?:api|access|secret|private)[_-]?key)\\?["']?[ \t]*(?:=>|[:=])[ \t]*` +
		`(?:"(?P<secret>(?:[^"\\]|\\.)*)|\\"(?P<secret>(?:[^"\\]|\\[^"])*)|'(?P<secret>[^']*)|(?P<secret>[^\s"'&,;{}\[][^\s"'&,;}]*))`

	digitRun = `[0-9]{4}(?:[ -]?[0-9]){9,}`
)

// detectorPatterns keeps the two spellings of an address apart, as the kernel skips to a literal far faster than it matches.
func detectorPatterns(name string) []string {
	switch name {
	case "email":
		return []string{mailbox + `@` + domain, mailbox + `%40` + domain}
	case "card":
		return []string{digitRun}
	}
	return []string{shapedToken, namedToken}
}

// namesASecret reports whether a header's name ends, whatever its case and separators, in a word for a credential.
func namesASecret(key []byte) bool {
	var buffer [16]byte
	start := len(buffer)
	for i := len(key) - 1; i >= 0 && start > 0; i-- {
		if key[i] != '_' && key[i] != '-' {
			start--
			buffer[start] = key[i] | ('a' - 'A')
		}
	}
	tail := buffer[start:]
	for _, word := range [...]string{
		"password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey", "authorization", "cookie",
	} {
		if len(tail) >= len(word) && string(tail[len(tail)-len(word):]) == word {
			return true
		}
	}
	return false
}
