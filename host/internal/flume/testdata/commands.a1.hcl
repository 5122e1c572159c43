# Converted from the Flume agent a1.

# WARNING: a1.sources.piped.batchTimeout = 1000: left out: lines are sent as soon as the command pauses.
source "exec" "piped" {
  command  = "for f in /var/log/*.log; do cat \"$f\"; done | grep -v DEBUG"
  shell    = "/bin/sh -c"
  channels = [channel.c1]
}

# WARNING: a1.sources.bare.command = echo it's | wc: as in Flume, quotes and operators reach the program as
#   they are: to have them mean something, remove the backslashes and set shell = "/bin/sh -c".
source "exec" "bare" {
  command  = "echo it\\'s \\| wc"
  charset  = "GBK"
  channels = [channel.c1]
}

channel "memory" "c1" {}

sink "null" "k1" {
  channel = channel.c1
}
