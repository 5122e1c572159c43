// Package redact is the interceptor that hides personal data and credentials.
package redact

import (
	"errors"
	"slices"

	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

func init() {
	sdk.Register[interceptor]("redact", "Hides email addresses, card numbers, credentials and your own patterns, in bodies and headers.")
}

type interceptor struct {
	Detect      []string   `option:"detect" default:"email,card,token" choices:"email,card,token" help:"The built-in detectors to use."`
	Patterns    []string   `option:"patterns" help:"More patterns to hide, in RE2 syntax. Where a group named secret takes part in a match, only that group is hidden."`
	Mode        string     `option:"mode" default:"mask" choices:"mask,hash" help:"Replace each find with mask, or with a keyed hash, which is the same for the same text."`
	Mask        string     `option:"mask" default:"[REDACTED]" help:"What a find becomes in mask mode."`
	Key         sdk.Secret `option:"key" help:"The secret key of hash mode, at least 16 bytes long."`
	Body        bool       `option:"body" default:"true" help:"Search the body."`
	Headers     []string   `option:"headers" default:"*" help:"The headers whose values are searched; * is all of them."`
	SkipHeaders []string   `option:"skip_headers" default:"timestamp" help:"Headers that are left alone."`

	finder      finder
	hasher      *sdk.Hasher
	allHeaders  bool
	secretNames bool

	finds    []find
	text     []byte
	secrets  sdk.Batch // the text of each find, to hash
	values   sdk.Batch // of headers, as bodies
	states   []state   // of each of values
	places   []place
	previous []lastHeader
}

// find is a part of an event's body that must be hidden.
type find struct {
	event int
	span
}

func (*interceptor) Stateless() {}

func (r *interceptor) Configure() error {
	if len(r.Detect)+len(r.Patterns) == 0 {
		return sdk.OptionError("detect", errors.New("nothing would be hidden: name a detector, or set patterns"))
	}
	if !r.Body && len(r.Headers) == 0 {
		return sdk.OptionError("body", errors.New("nothing would be searched, as headers is empty"))
	}
	r.allHeaders, r.secretNames = slices.Contains(r.Headers, "*"), slices.Contains(r.Detect, "token")
	return errors.Join(r.configureMode(), r.finder.configure(r.Detect, r.Patterns))
}

func (r *interceptor) configureMode() (err error) {
	const minKeyBytes = 16
	switch {
	case r.Mode == "mask" && r.Key != "":
		return sdk.OptionError("key", errors.New(`this is only for mode = "hash"`))
	case r.Mode == "mask":
		return nil
	case r.Key == "":
		return sdk.OptionError("mode", errors.New("set key too: anyone could reverse a hash without one, by guessing"))
	case len(r.Key) < minKeyBytes:
		return sdk.OptionError("key", errors.New("a key shorter than 16 bytes could be guessed"))
	}
	r.hasher, err = sdk.NewHasher("hmac-sha256", []byte(r.Key))
	return sdk.OptionError("key", err)
}

func (r *interceptor) InterceptBatch(b *sdk.Batch) error {
	if r.Body {
		if err := r.redactBodies(b); err != nil {
			return err
		}
	}
	if len(r.Headers) == 0 {
		return nil
	}
	return r.redactHeaders(b)
}

func (r *interceptor) redactBodies(b *sdk.Batch) error {
	if err := r.finder.search(b); err != nil {
		return err
	}
	r.finds = r.finds[:0]
	for i := range b.Len() {
		r.note(i, r.finder.finds(b, i))
	}
	sdk.Count("body_matches_redacted", len(r.finds))
	return r.hide(b)
}

func (r *interceptor) note(event int, parts []span) {
	for _, part := range parts {
		r.finds = append(r.finds, find{event, part})
	}
}

// hide replaces the finds in b's bodies.
func (r *interceptor) hide(b *sdk.Batch) error {
	digests, err := r.digests(b)
	if err != nil {
		return err
	}
	for i := 0; i < len(r.finds); {
		event := r.finds[i].event
		old, text, copied := b.Event(event).Body(), r.text[:0], 0
		for ; i < len(r.finds) && r.finds[i].event == event; i++ {
			text = r.appendSubstitute(append(text, old[copied:r.finds[i].start]...), digests, i)
			copied = r.finds[i].end
		}
		r.text = append(text, old[copied:]...)
		b.Event(event).SetBody(r.text)
	}
	return nil
}

func (r *interceptor) digests(b *sdk.Batch) ([]byte, error) {
	if r.hasher == nil || len(r.finds) == 0 {
		return nil, nil
	}
	r.secrets.Reset()
	for _, f := range r.finds {
		r.secrets.Add(b.Event(f.event).Body()[f.start:f.end])
	}
	return r.hasher.Sum(&r.secrets)
}

func (r *interceptor) appendSubstitute(text, digests []byte, find int) []byte {
	if r.hasher == nil {
		return append(text, r.Mask...)
	}
	const hex, digestBytes = "0123456789abcdef", 16
	for _, c := range digests[find*r.hasher.Size():][:digestBytes] {
		text = append(text, hex[c>>4], hex[c&15])
	}
	return text
}
