// Package certs makes certificates for tests.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Authority signs certificates for localhost and 127.0.0.1. It writes each as NAME.pem and NAME.key.
type Authority struct {
	Pool *x509.CertPool

	t    testing.TB
	dir  string
	root tls.Certificate
}

// New writes the authority's own certificate to ca.pem in dir.
func New(t testing.TB, dir string) *Authority {
	a := &Authority{Pool: x509.NewCertPool(), t: t, dir: dir}
	a.root = a.sign("ca", &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
	a.Pool.AddCert(a.root.Leaf)
	return a
}

// Issue makes a certificate for a server or a client, with name as its common name.
func (a *Authority) Issue(name string) tls.Certificate {
	return a.sign(name, &x509.Certificate{DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
}

// Config trusts the authority on either side of a connection, and presents a new certificate unless name is empty.
func (a *Authority) Config(name string) *tls.Config {
	config := &tls.Config{RootCAs: a.Pool, ClientCAs: a.Pool}
	if name != "" {
		config.Certificates = []tls.Certificate{a.Issue(name)}
	}
	return config
}

func (a *Authority) sign(name string, template *x509.Certificate) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	a.must(err)
	template.Subject, template.NotBefore, template.NotAfter = pkix.Name{CommonName: name}, time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	parent, signer := a.root.Leaf, a.root.PrivateKey
	if parent == nil {
		parent, signer = template, key
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, signer)
	a.must(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	a.must(err)
	pair, err := tls.X509KeyPair(a.write(name+".pem", "CERTIFICATE", certDER), a.write(name+".key", "PRIVATE KEY", keyDER))
	a.must(err)
	return pair
}

func (a *Authority) write(file, kind string, der []byte) []byte {
	text := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
	a.must(os.WriteFile(filepath.Join(a.dir, file), text, 0o600))
	return text
}

func (a *Authority) must(err error) {
	if a.t.Helper(); err != nil {
		a.t.Fatal(err)
	}
}
