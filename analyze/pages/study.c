#include "analyze/pages/study.h"

/* The driver moves 64 KiB at a time, so the parts of less than two of those say nothing. */
enum { DIVISIBLE_BYTES_MIN = 128 << 10 };

/* An inferred range is only what was touched, so even a small one can have an idle part. */
struct extent extent_of(const struct marked_ranges *ranges, uint64_t size, enum memory_kind kind) {
    if (!ranges || ranges->count == 0 || (size < DIVISIBLE_BYTES_MIN && kind != KIND_INFERRED) ||
        size / GRAIN_SIZE >= UINT32_MAX)
        return (struct extent){.bytes = size};
    uint64_t spanned = 0;
    for (size_t i = 0; i < ranges->count; i++)
        spanned += ranges->items[i].end - ranges->items[i].offset;
    const bool is_part = spanned < size - (ranges->is_exact ? 0 : size / 16);
    return (struct extent){is_part ? spanned : size, is_part, ranges->bytes < spanned / 2};
}
