# Written by the shop team, who bring a module of their own.

plugin "anonymize" {
  path = "anonymize_ip.wasm"
}

interceptor "regex_filter" {
  regex          = "/healthz"
  exclude_events = true
}

interceptor "anonymize" {
  ipv4_bits = 16
}
