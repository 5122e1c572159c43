// Uses the header from C++, with a constructor that must have run before the first call.
#include "flumewasm/flumewasm.h"

namespace {

struct Tag {
    fw_buffer text{};
    explicit Tag(const char *word) { fw_append(&text, fw_str(word)); }
} tag("c++");

const fw_plugin plugin = {
    .name = "probe",
    .intercept = [](fw_batch *batch) -> int {
        FW_EACH(event, batch) fw_set_header(event, fw_str("language"), fw_content(&tag.text));
        return FW_OK;
    },
};

} // namespace

FW_EXPORT(&plugin)
