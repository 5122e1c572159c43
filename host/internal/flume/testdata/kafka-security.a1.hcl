# Converted from the Flume agent a1.

# WARNING: a1.channels.scram.kafka.consumer.auto.offset.reset = latest: left out: a group with no offsets
#   starts at the oldest record.
# WARNING: a1.channels.scram.kafka.consumer.ssl.truststore.location = /etc/kafka/trust.jks: a Java truststore
#   cannot be read. Convert it: `keytool -list -rfc -keystore TRUSTSTORE > /etc/kafka/trust.pem`.
# WARNING: a1.channels.scram.kafka.consumer.ssl.truststore.password = (hidden): left out: the Kafka client is
#   not Java's, and has only the options of this block.
# WARNING: a1.channels.scram.kafka.producer.linger.ms = 5: left out: the Kafka client is not Java's, and has
#   only the options of this block.
channel "kafka" "scram" {
  servers  = ["k1.example:9093", "k2.example:9093"]
  topic    = "flume-channel"
  group_id = "archive"

  tls {
    ca_file = "/etc/kafka/trust.pem"
  }

  sasl {
    mechanism = "SCRAM-SHA-512"
    username  = "flume"
    password  = env("IMPORT_STAGE")
  }
}

# WARNING: kerberos: the channel is commented out: GSSAPI is not among the mechanisms PLAIN, SCRAM-SHA-256 and
#   SCRAM-SHA-512.
# WARNING: a1.channels.kerberos.kafka.producer.sasl.kerberos.service.name = kafka: left out: the Kafka client
#   is not Java's, and has only the options of this block.
# channel "kafka" "kerberos" {
#   servers  = ["k1.example:9094"]
#   topic    = "flume-channel"
#   group_id = "flume"
#
#   sasl {
#     mechanism = "GSSAPI"
#   }
# }

# WARNING: kerberos: a file channel stands in, which starts empty and is not shared with other agents.
channel "file" "kerberos" {}

# WARNING: a1.channels.old.zookeeperConnect = zk.example:2181: left out: it tunes a part of Flume that has no
#   counterpart here, so nothing needs doing.
channel "kafka" "old" {
  servers  = ["k1.example:9092"]
  topic    = "events"
  group_id = "flume"
}

sink "console" "k1" {
  channel = channel.kerberos
  format  = "json"
}
