package flume

import (
	"path"
	"strings"
)

// serverTLS names a file that is not there yet, so the agent refuses to run until it is, and never serves in the clear.
func serverTLS(c *component, enabled bool) {
	if !enabled {
		return
	}
	keyStore(c, c.add("tls"), "keystore")
	c.omit("the key is in PEM, and not encrypted", "keystore-password", "keystorePassword", "keystore-type")
	omitProtocols(c)
}

func clientTLS(c *component) {
	if !c.enabled("ssl") {
		return
	}
	trustStore(c, c.add("tls"), "truststore")
	if c.enabled("trust-all-certs") {
		c.warn(c.find("trust-all-certs"), "left out: the server is always verified, so set ca_file to its certificate or its authority's")
	}
	c.warn(c.find("ssl"), "unlike Flume, the agent checks the name in the server's certificate: set server_name if it is not the host")
	c.omit("the certificates are in PEM", "truststore-password", "truststore-type")
	omitProtocols(c)
}

func keyStore(c *component, tls *block, name string) {
	file := pemFile(c, name)
	tls.set("cert_file", file)
	tls.set("key_file", file)
	c.warn(c.find(name), "a Java keystore cannot be read. Convert it: `keytool -importkeystore -srckeystore KEYSTORE "+
		"-destkeystore tmp.p12 -deststoretype PKCS12`, then `openssl pkcs12 -in tmp.p12 -nodes -out %s`", file)
}

func trustStore(c *component, tls *block, name string) {
	if store := c.find(name); store != nil {
		tls.set("ca_file", pemFile(c, name))
		c.warn(store, "a Java truststore cannot be read. Convert it: `keytool -list -rfc -keystore TRUSTSTORE > %s`", tls.option("ca_file"))
	}
}

func pemFile(c *component, store string) string {
	name := c.get(store, c.labels[1])
	return strings.TrimSuffix(name, path.Ext(name)) + ".pem"
}

func omitProtocols(c *component) {
	c.omit("TLS is always version 1.2 or later, with safe ciphers",
		"exclude-protocols", "excludeProtocols", "include-protocols", "exclude-cipher-suites", "include-cipher-suites")
}
