#include "flumewasm/flumewasm.h"

static int64_t up_to, last;
static fw_buffer cursor;
static fw_batch batch;

static int configure(fw_bytes values) {
    up_to = fw_get_int(values, "up_to");
    return FW_OK;
}

static int mark(fw_transaction *tx, size_t count) {
    fw_digits digits;
    return fw_set_cursor(tx, fw_str("last"), fw_decimal(&digits, last + count));
}

static int count(void) {
    // The cursor commits with the events, so it is right after a failure or a restart too.
    FW_TRY(fw_cursor(&cursor));
    last = fw_get_int(fw_content(&cursor), "last");
    if (last >= up_to) return FW_DONE;
    fw_clear(&batch);
    fw_digits digits;
    for (int i = 1; i <= 1000 && i <= up_to - last; i++) fw_add(&batch, fw_decimal(&digits, last + i));
    return fw_send(&batch, mark);
}

static const fw_option options[] = {
    {.name = "up_to", .type = "int", .default_value = "10", .min = "0", .help = "The last number."},
    {0},
};

static const fw_plugin plugin = {
    .name = "__NAME__",
    .help = "Counts, and goes on where it left off.",
    .options = options,
    .configure = configure,
    .poll = count,
};

FW_EXPORT(&plugin)
