package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/host/internal/resource"
	"github.com/flumewasm/flumewasm/host/internal/resource/network/credential"
)

const (
	maxResponseSize = 32 << 20
	maxHeldSize     = 256 << 20 // of the bodies of one instance's open exchanges
	minMaskedSize   = 8         // masking a shorter secret would mostly hit innocent text
)

// TRACE would echo the credential, and CONNECT would leave the grant.
var methods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}

// Client sends a guest's requests to one URL prefix.
type Client struct {
	Prefix    Prefix
	Auth      *credential.Auth // may be nil
	Timeout   time.Duration
	Redirects []Origin // where else a redirect may lead

	transport *http.Transport
}

// Start sets the TLS config, which may be nil.
func (c *Client) Start(config *tls.Config) error {
	c.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true,
		IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: 4 * maxHeaderSize,
		HTTP2: &http.HTTP2Config{SendPingTimeout: c.Timeout}, // or a dead connection would be reused for ever
	}
	return nil
}

// Attach returns the endpoint's handle for one instance.
func (c *Client) Attach(func()) resource.Resource { return &session{client: c} }

// Close drops the idle connections.
func (c *Client) Close() error {
	if c.transport != nil {
		c.transport.CloseIdleConnections()
	}
	return nil
}

type session struct {
	client *Client
	held   int
}

func (s *session) Close() error { return nil }

func (s *session) Open(_ context.Context, args abi.Pairs) (resource.Resource, error) {
	method := cmp.Or(args.Text("method"), "POST")
	if !slices.Contains(methods, method) {
		return nil, resource.Errorf(abi.Denied, "the method %.20q is not one of %s", method, strings.Join(methods, ", "))
	}
	target, err := s.client.Prefix.resolve(args.Text("path"), args.Text("query"))
	if err != nil {
		return nil, err
	}
	header, err := decodeHeaders(args)
	if err != nil {
		return nil, err
	}
	for _, name := range s.client.Auth.Headers() {
		if header[name] != nil {
			return nil, resource.Errorf(abi.Denied, "the auth block keeps the HTTP header %s to itself", name)
		}
	}
	return &exchange{session: s, method: method, target: target, header: header, twoStep: args.Bool("two_step")}, nil
}

// exchange is a request until it is sent, and then its response.
type exchange struct {
	session *session
	method  string
	target  *url.URL
	header  http.Header
	twoStep bool // the body goes only where the first answer redirects it
	body    []byte
	read    int
	sent    bool
}

func (e *exchange) setBody(body []byte) {
	e.session.held += len(body) - len(e.body)
	e.body = body
}

func (e *exchange) Close() error {
	e.setBody(nil)
	return nil
}

func (e *exchange) Write(_ context.Context, p []byte) error {
	switch {
	case e.sent:
		return resource.Errorf(abi.Invalid, "the request has been sent")
	case e.session.held+len(p) > maxHeldSize:
		return resource.Errorf(abi.TooLarge, "the bodies of a plugin's open requests may add up to %d bytes", maxHeldSize)
	}
	e.setBody(append(e.body, p...))
	return nil
}

func (e *exchange) Read(_ context.Context, p []byte, _ int64) (int, error) {
	switch {
	case !e.sent:
		return 0, resource.Errorf(abi.Invalid, "the request has not been sent")
	case e.read == len(e.body):
		return 0, io.EOF
	}
	n := copy(p, e.body[e.read:])
	e.read += n
	return n, nil
}

func (e *exchange) Control(ctx context.Context, op string, _ abi.Pairs) (abi.Pairs, error) {
	switch {
	case op != "send":
		return nil, resource.Errorf(abi.Invalid, "an HTTP exchange has no operation %q", op)
	case e.sent:
		return nil, resource.Errorf(abi.Invalid, "the request has been sent")
	}
	ctx, cancel := context.WithTimeout(ctx, e.session.client.Timeout)
	defer cancel()
	e.sent = true
	result, err := e.send(ctx)
	return result, e.session.client.failure(err)
}

func (e *exchange) send(ctx context.Context) (abi.Pairs, error) {
	client, content := e.session.client, e.body
	e.setBody(nil)
	response, secrets, err := e.follow(ctx, content)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	secrets = append(secrets, client.Prefix.base.RawQuery)
	for _, values := range client.Prefix.base.Query() {
		secrets = append(secrets, values...)
	}
	hidden := append(client.Auth.Headers(), "Set-Cookie", "Authorization")
	limit := max(min(maxResponseSize, maxHeldSize-e.session.held), 0)
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	truncated := err != nil || len(body) > limit // the status stands, whatever became of the body
	e.setBody(mask(body, secrets)[:min(len(body), limit)])
	return abi.Pairs(nil).AddInt("status", int64(response.StatusCode)).AddInt("size", int64(len(e.body))).
		AddBool("truncated", truncated).Add("headers", maskValues(encodeHeaders(response.Header, hidden...), secrets)), nil
}

// mask overwrites the secrets that a server has echoed.
func mask(text []byte, secrets []string) []byte {
	for _, secret := range secrets {
		if len(secret) >= minMaskedSize && bytes.Contains(text, []byte(secret)) {
			copy(text, bytes.ReplaceAll(text, []byte(secret), bytes.Repeat([]byte("*"), len(secret))))
		}
	}
	return text
}

func maskValues(pairs abi.Pairs, secrets []string) abi.Pairs {
	for _, value := range pairs.All() {
		mask(value, secrets)
	}
	return pairs
}

func (c *Client) failure(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL's query may hold a secret
	}
	switch {
	case err == nil, errors.Is(err, abi.Invalid):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return resource.Errorf(abi.TimedOut, "%s did not answer within %s", c.Prefix, c.Timeout)
	}
	return resource.Errorf(abi.Closed, "cannot reach %s: %v", c.Prefix, err)
}
