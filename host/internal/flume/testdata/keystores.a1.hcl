# Converted from the Flume agent a1.

# WARNING: a1.sources.r1.keystore = /etc/flume/tls/server.jks: a Java keystore cannot be read. Convert it:
#   `keytool -importkeystore -srckeystore KEYSTORE -destkeystore tmp.p12 -deststoretype PKCS12`, then `openssl
#   pkcs12 -in tmp.p12 -nodes -out /etc/flume/tls/server.pem`.
# WARNING: a1.sources.r1.keystore-password = (hidden): left out: the key is in PEM, and not encrypted.
# WARNING: a1.sources.r1.keystore-type = JKS: left out: the key is in PEM, and not encrypted.
# WARNING: a1.sources.r1.exclude-protocols = SSLv2Hello SSLv3: left out: TLS is always version 1.2 or later,
#   with safe ciphers.
source "avro" "r1" {
  listen   = "127.0.0.1:4141"
  channels = [channel.c1]

  tls {
    cert_file = "/etc/flume/tls/server.pem"
    key_file  = "/etc/flume/tls/server.pem"
  }
}

# WARNING: a1.sources.r2.handler = org.apache.flume.sink.solr.morphline.BlobHandler: a request's parameters do
#   not become headers; copy_headers takes HTTP headers.
# WARNING: r2: a Java keystore cannot be read. Convert it: `keytool -importkeystore -srckeystore KEYSTORE
#   -destkeystore tmp.p12 -deststoretype PKCS12`, then `openssl pkcs12 -in tmp.p12 -nodes -out r2.pem`.
# WARNING: a1.sources.r2.keystorePassword = (hidden): left out: the key is in PEM, and not encrypted.
source "http" "r2" {
  listen        = "127.0.0.1:8443"
  format        = "raw"
  max_body_size = "2MB"
  channels      = [channel.c1]

  tls {
    cert_file = "r2.pem"
    key_file  = "r2.pem"
  }
}

channel "memory" "c1" {}

# WARNING: a1.sinks.k1.truststore = /etc/flume/tls/trust.jks: a Java truststore cannot be read. Convert it:
#   `keytool -list -rfc -keystore TRUSTSTORE > /etc/flume/tls/trust.pem`.
# WARNING: a1.sinks.k1.trust-all-certs = true: left out: the server is always verified, so set ca_file to its
#   certificate or its authority's.
# WARNING: a1.sinks.k1.ssl = true: unlike Flume, the agent checks the name in the server's certificate: set
#   server_name if it is not the host.
# WARNING: a1.sinks.k1.truststore-password = (hidden): left out: the certificates are in PEM.
sink "avro" "k1" {
  channel                   = channel.c1
  address                   = "next.example:4141"
  reset_connection_interval = "5m"

  tls {
    ca_file = "/etc/flume/tls/trust.pem"
  }
}
