#include "flumewasm/flumewasm.h"

static fw_bytes header;

static int configure(fw_bytes values) {
    header = fw_get(values, "header");
    return FW_OK;
}

static int intercept(fw_batch *batch) {
    FW_EACH(event, batch) {
        fw_bytes word = fw_body(event);
        if (word.size == 0) {
            fw_drop(event);
            continue;
        }
        word.size = fw_find_byte(word, ' ');
        fw_set_header(event, header, word);
    }
    return FW_OK;
}

static const fw_option options[] = {
    {.name = "header", .type = "string", .default_value = "word", .help = "The header to set."},
    {0},
};

static const fw_plugin plugin = {
    .name = "__NAME__",
    .help = "Copies the first word of the body to a header.",
    .options = options,
    .configure = configure,
    .intercept = intercept,
    .stateless = true, // what it makes of an event depends on no other event
};

FW_EXPORT(&plugin)
