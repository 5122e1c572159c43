# Converted from the Flume agent a1.
# WARNING: a1.configfilters.vault.type = external: the config filter is left out, and its values are read from
#   the environment.
#   a1.configfilters.vault.command = /usr/local/bin/fetch

source "seq" "r1" {
  channels = [channel.c1]

  # WARNING: a1.sources.r1.interceptors.s.value = ${vault['import-number']}: there is no config filter vault
  #   here: set the environment variable IMPORT_NUMBER, or read the value with file().
  interceptor "static" {
    key   = env("IMPORT_STAGE")
    value = env("IMPORT_NUMBER")
  }
}

channel "memory" "c1" {}

sink "null" "k1" {
  channel = channel.c1
}
