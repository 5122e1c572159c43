#include "flumewasm/flumewasm.h"

static fw_bytes prefix;
static uint64_t matching, otherwise;

static int configure(fw_bytes values) {
    prefix = fw_get(values, "prefix");
    matching = fw_get_channels(values, "matching");
    otherwise = fw_get_channels(values, "otherwise");
    return FW_OK;
}

static int choose(fw_batch *batch, fw_route *routes) {
    FW_EACH(event, batch) {
        fw_bytes start = fw_body(event);
        if (start.size > prefix.size) start.size = prefix.size;
        routes[event.index].required = fw_equal(start, prefix) ? matching : otherwise;
    }
    return FW_OK;
}

static const fw_option options[] = {
    {.name = "prefix", .type = "string", .default_value = "ERROR", .help = "How a matching body starts."},
    {.name = "matching", .type = "channel", .shape = "list", .help = "Where matching events go."},
    {.name = "otherwise", .type = "channel", .shape = "list", .help = "Where the others go."},
    {0},
};

static const fw_plugin plugin = {
    .name = "__NAME__",
    .help = "Routes by the start of the body.",
    .options = options,
    .configure = configure,
    .select = choose,
};

FW_EXPORT(&plugin)
