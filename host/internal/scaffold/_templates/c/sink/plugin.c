#include "flumewasm/flumewasm.h"

static fw_bytes prefix;
static int output;
static fw_buffer lines;

static int configure(fw_bytes values) {
    prefix = fw_get(values, "prefix");
    output = fw_get_handle(values, "output");
    return FW_OK;
}

// Return FW_OK once the events are safe. After a failure they come again.
static int deliver(fw_batch *batch) {
    lines.size = 0;
    FW_EACH(event, batch) {
        fw_append(&lines, prefix);
        fw_append(&lines, fw_body(event));
        fw_append(&lines, fw_str("\n"));
    }
    return fw_write(output, fw_content(&lines));
}

static const fw_option options[] = {
    {.name = "prefix", .type = "string", .help = "What each line starts with."},
    {.name = "output", .type = "stdout"},
    {0},
};

static const fw_plugin plugin = {
    .name = "__NAME__",
    .help = "Prints each body behind a prefix.",
    .options = options,
    .configure = configure,
    .deliver = deliver,
};

FW_EXPORT(&plugin)
