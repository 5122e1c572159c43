# Converted from the Flume agent a1.

# WARNING: a1.sources.r1.port = ${IMPORT_NUMBER}: the file has no key IMPORT_NUMBER, so it is read from the
#   environment.
source "netcat" "r1" {
  listen          = "${env("IMPORT_BIND", "127.0.0.1")}:${env("IMPORT_NUMBER")}"
  ack_every_event = env("IMPORT_ACK", "false")
  channels        = [channel.c1]
}

channel "memory" "c1" {
  capacity   = env("IMPORT_NUMBER")
  keep_alive = "${env("IMPORT_NUMBER")}s"
}

# WARNING: a1.sinks.k1.sink.directory = ${base}/${sys:import.stage}: there is no ${sys:...} here: set the
#   environment variable IMPORT_STAGE, or read the value with file().
sink "file" "k1" {
  channel        = channel.c1
  path           = "/srv/${env("IMPORT_STAGE")}/${env("IMPORT_STAGE")}/k1"
  append_newline = false
}
