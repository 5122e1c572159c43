# Converted from the Flume agent a1.

# WARNING: a1.sources.r1.interceptors = behind both single group: the source is commented out: events would
#   pass without what behind does to them, such as masking. Replace or remove it, then uncomment the source.
# WARNING: a1.sources.r1.interceptors = behind both single group: the source is commented out: events would
#   pass without what both does to them, such as masking. Replace or remove it, then uncomment the source.
# WARNING: a1.sources.r1.interceptors = behind both single group: the source is commented out: events would
#   pass without what group does to them, such as masking. Replace or remove it, then uncomment the source.
# source "seq" "r1" {
#   channels = [channel.c1]
#
#   # WARNING: a1.sources.r1.interceptors.behind.searchPattern = (?<=card=)\d+: the interceptor is commented out:
#   #   the pattern uses look-around (`(?<=card=)\d+`), which Java has but RE2 syntax lacks: match the surrounding
#   #   text too and put a group around the part you want, or exclude with a second pattern.
#   # interceptor "search_replace" {
#   #   search_pattern = "(?<=card=)\\d+"
#   #   replace_string = "XXXX"
#   # }
#
#   # WARNING: a1.sources.r1.interceptors.both.regex = [a-z&&[^q]]+: the interceptor is commented out: RE2 syntax
#   #   has no class within a class, and no &&: list the characters in one pair of brackets.
#   # interceptor "regex_filter" {
#   #   regex = "[a-z&&[^q]]+"
#   # }
#
#   # WARNING: a1.sources.r1.interceptors.single.regex = ^d+ GET: Java drops a single backslash here, and so does
#   #   this import: if it was meant, write it twice.
#   interceptor "regex_filter" {
#     regex = "^d+ GET"
#   }
#
#   # WARNING: a1.sources.r1.interceptors.group.replaceString = $2: the interceptor is commented out: the pattern
#   #   has no group $2.
#   # interceptor "search_replace" {
#   #   search_pattern = "(a)"
#   #   replace_string = "$2"
#   # }
# }

channel "memory" "c1" {}

sink "null" "k1" {
  channel = channel.c1
}
