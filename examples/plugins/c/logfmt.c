// An interceptor that copies fields of a logfmt body, such as level=warn msg="disk is full", to headers.
#include "flumewasm.h"

static fw_bytes keys[64];
static size_t key_count;
static fw_buffer unescaped;

static int configure(fw_bytes values) {
    for (fw_bytes key; fw_next_value(&values, fw_str("keys"), &key); keys[key_count++] = key)
        if (key_count == sizeof keys / sizeof *keys) return fw_fail("keys: there may be at most %zu", key_count);
    return FW_OK;
}

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

// Reads from behind an opening quote to behind the closing one. Escapes that it does not know stay as written.
static fw_bytes read_quoted(const char **at, const char *end) {
    static const char letters[] = "\"\\nrt", meanings[] = "\"\\\n\r\t";
    unescaped.size = 0;
    char *start = fw_extend(&unescaped, (size_t)(end - *at)), *out = start;
    while (*at < end) {
        char c = *(*at)++;
        if (c == '"') break;
        const char *letter = c == '\\' && *at < end ? memchr(letters, **at, sizeof letters - 1) : NULL;
        if (letter) {
            c = meanings[letter - letters];
            ++*at;
        }
        *out++ = c;
    }
    return fw_view(start, (size_t)(out - start));
}

static fw_bytes read_value(const char **at, const char *end) {
    const char *start = *at;
    if (start < end && *start == '"') {
        ++*at;
        return read_quoted(at, end);
    }
    while (*at < end && !is_blank(**at)) ++*at;
    return fw_view(start, (size_t)(*at - start));
}

// The first value of a key counts.
static void parse(fw_event event) {
    uint64_t found = 0;
    fw_bytes body = fw_body(event);
    for (const char *at = body.data, *end = at + body.size; at < end;) {
        const char *start = at;
        while (at < end && *at != '=' && !is_blank(*at)) at++;
        fw_bytes key = fw_view(start, (size_t)(at - start));
        if (at == end || *at++ != '=') continue;
        fw_bytes value = read_value(&at, end);
        for (size_t i = 0; i < key_count; i++) {
            if ((found >> i & 1) || !fw_equal(key, keys[i])) continue;
            found |= UINT64_C(1) << i;
            fw_set_header(event, key, value);
        }
    }
}

static int intercept(fw_batch *batch) {
    FW_EACH(event, batch) parse(event);
    return FW_OK;
}

static const fw_option options[] = {
    {.name = "keys", .type = "string", .shape = "list", .required = true, .help = "The fields to copy."},
    {0},
};

static const fw_plugin logfmt = {
    .name = "logfmt",
    .help = "Copies fields of a logfmt body to headers.",
    .options = options,
    .configure = configure,
    .intercept = intercept,
    .stateless = true,
};

FW_EXPORT(&logfmt)
