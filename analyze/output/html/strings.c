#include "analyze/output/html/strings.h"

#include "analyze/base/memory.h"
#include "analyze/symbols/shorten.h"

enum { CHARACTER_BYTES_MAX = 4 };

/* Characters without width could otherwise make text of any size. */
void add_clipped_string(struct json *out, const char *key, const char *text, size_t width) {
    size_t length = MIN(text_prefix(text, width), CHARACTER_BYTES_MAX * width);
    while ((text[length] & 0xc0) == 0x80)
        length--;
    struct buffer clipped = {0};
    buffer_append(&clipped, text, length);
    buffer_add(&clipped, text[length] ? "…" : "");
    json_string(out, key, buffer_string(&clipped));
    buffer_finish(&clipped);
}

void add_short_string(struct json *out, const char *key, const char *text, size_t width) {
    if (!text) {
        json_null(out, key);
        return;
    }
    struct buffer shortened = {0};
    buffer_add_short(&shortened, text, width);
    add_clipped_string(out, key, buffer_string(&shortened), width);
    buffer_finish(&shortened);
}
