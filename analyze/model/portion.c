/* The profile has the marked ranges of every instance. They are sorted and joined, across gaps that
 * double in size, until at most PORTION_RANGES_MAX are left. A result that covers nearly the whole
 * allocation counts as all of it. */
#include "analyze/model/portion.h"

#include "analyze/base/map.h"
#include "analyze/base/strings.h"
#include "analyze/model/site.h"
#include "analyze/symbols/cxx_name.h"

#include <stdlib.h>

enum { POOL_BYTES_MIN = 8 << 20, POOL_USERS_MIN = 3 };

struct weighed_range {
    uint64_t offset, end;
    struct range_values values;
};

static int compare_offsets(const void *left, const void *right, void *context) {
    (void)context;
    const struct weighed_range *const a = left;
    const struct weighed_range *const b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->end, b->end);
}

static int compare_weights(const void *left, const void *right, void *context) {
    const struct weighed_range *const a = left;
    const struct weighed_range *const b = right;
    return a->values.weight != b->values.weight ? COMPARE(b->values.weight, a->values.weight)
                                                : compare_offsets(a, b, context);
}

static void absorb(struct weighed_range *range, const struct weighed_range *next) {
    const uint64_t added = next->end - MIN(next->end, MAX(range->end, next->offset));
    range->values.marked_bytes =
        MAX(range->values.marked_bytes + MIN(added, next->values.marked_bytes),
            next->values.marked_bytes);
    range->values.weight += next->values.weight;
    range->end = MAX(range->end, next->end);
}

/* Joins ranges, which are in order, across gaps up to this size. Returns how many are left. */
static size_t join(struct weighed_range *ranges, size_t count, uint64_t gap) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept > 0 && ranges[i].offset <= ranges[kept - 1].end + gap)
            absorb(&ranges[kept - 1], &ranges[i]);
        else
            ranges[kept++] = ranges[i];
    }
    return kept;
}

static struct portion portion_from(struct weighed_range *ranges, size_t count, uint64_t size) {
    sort(ranges, count, sizeof *ranges, compare_offsets, NULL);
    count = join(ranges, count, 0);
    for (uint64_t gap = GRAIN_SIZE; count > PORTION_RANGES_MAX; gap *= 2)
        count = join(ranges, count, gap);
    sort(ranges, count, sizeof *ranges, compare_weights, NULL);
    struct portion part = {.count = count};
    uint64_t marked_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        part.ranges[i] = (struct byte_range){ranges[i].offset, ranges[i].end - ranges[i].offset};
        part.bytes += part.ranges[i].bytes;
        marked_bytes += ranges[i].values.marked_bytes;
    }
    const bool is_scattered = marked_bytes < part.bytes / 2;
    if (part.bytes >= size - size / 16)
        part = (struct portion){0};
    part.is_scattered = is_scattered;
    return part;
}

struct portion portion_of(const struct fact_index *index, uint32_t allocation, uint32_t sets) {
    const struct profile *const profile = index->profile;
    struct allocation_values values;
    profile_values(profile, TABLE_ALLOCATIONS, allocation, &values);
    const struct row_ids rows = rows_of(index, TABLE_RANGES, allocation);
    VECTOR(struct weighed_range) ranges = {0};
    for (size_t i = 0; i < rows.count && !(values.whole_marks & sets); i++) {
        const struct range_key *const key = profile_key(profile, TABLE_RANGES, rows.ids[i]);
        struct weighed_range range = {
            (uint64_t)key->first * GRAIN_SIZE,
            .end = MIN(((uint64_t)key->first + key->count) * GRAIN_SIZE, values.size_bytes)};
        profile_values(profile, TABLE_RANGES, rows.ids[i], &range.values);
        if (key->set < SET_COUNT && sets >> key->set & 1 && range.offset < range.end)
            VECTOR_PUSH(&ranges, range);
    }
    const struct portion part = ranges.count
                                    ? portion_from(ranges.items, ranges.count, values.size_bytes)
                                    : (struct portion){0};
    free(ranges.items);
    return part;
}

struct portion portions_join(const struct portion *a, const struct portion *b) {
    struct weighed_range ranges[2 * PORTION_RANGES_MAX];
    for (size_t i = 0; i < a->count + b->count; i++) {
        const struct byte_range range = i < a->count ? a->ranges[i] : b->ranges[i - a->count];
        ranges[i] = (struct weighed_range){
            range.offset, range.offset + range.bytes, {range.bytes, range.bytes}};
    }
    return portion_from(ranges, a->count + b->count, UINT64_MAX);
}

static bool is_pool_code(const struct profile *profile, const struct frame *frame) {
    struct buffer name = {0};
    buffer_add_bare_name(&name, or_empty(profile_string(profile, frame->function)));
    const char *const text = buffer_string(&name);
    const bool is_pool =
        ((strcasestr(text, "pool") && !strcasestr(text, "thread")) || strcasestr(text, "arena")) ||
        has_prefix(file_name_of(or_empty(profile_string(profile, frame->module))), "libacc");
    buffer_finish(&name);
    return is_pool;
}

static bool is_made_by_pool(const struct profile *profile, const struct allocation *key) {
    const uint32_t site = stack_from_location(profile, key->stack, key->site);
    for (uint32_t id = key->stack; id != 0; id = id == site ? 0 : stack_caller(profile, id)) {
        if (is_pool_code(profile, stack_frame(profile, id)))
            return true;
    }
    return false;
}

static bool is_about_all(const struct traffic_key *key) {
    const pattern bits = pattern_of(key);
    return key->class != CLASS_COLD
               ? !(bits & IS_PART)
               : (bits & (FAULTS_TO_GPU | IS_PART)) == FAULTS_TO_GPU ||
                     (bits & (FAULTS_TO_HOST | IS_PART_ON_HOST)) == FAULTS_TO_HOST;
}

static bool is_used_in_parts_by_several(const struct fact_index *index, uint32_t allocation) {
    const struct row_ids rows = rows_of(index, TABLE_TRAFFIC, allocation);
    struct map kernels = {0};
    bool has_whole_use = false;
    for (size_t i = 0; i < rows.count; i++) {
        const struct traffic_key *const key = traffic_key_at(index->profile, rows.ids[i]);
        has_whole_use |= is_about_all(key);
        if (key->code.kernel)
            map_put_number(&kernels, key->code.kernel, 1);
    }
    const size_t count = kernels.count;
    map_finish(&kernels);
    return count >= POOL_USERS_MIN && !has_whole_use && !index->has_holes;
}

/* Unless its stack names a pool, the signs are a round size, several kernels that each use a part,
 * and an end that nothing has used yet. */
bool looks_like_pool(const struct fact_index *index, uint32_t allocation) {
    const struct allocation *const key = profile_key(index->profile, TABLE_ALLOCATIONS, allocation);
    if (key->kind != KIND_MANAGED || !is_named_by_line(key))
        return false;
    struct allocation_values values;
    profile_values(index->profile, TABLE_ALLOCATIONS, allocation, &values);
    if (values.size_bytes < POOL_BYTES_MIN || values.traits & ALLOCATION_HAS_PIECES)
        return false;
    if (is_made_by_pool(index->profile, key))
        return true;
    const struct portion used = portion_of(index, allocation, UINT32_MAX);
    uint64_t end = 0;
    for (size_t i = 0; i < used.count; i++)
        end = MAX(end, used.ranges[i].offset + used.ranges[i].bytes);
    return values.size_bytes % (1 << 20) == 0 && end > 0 && end <= values.size_bytes / 4 * 3 &&
           is_used_in_parts_by_several(index, allocation);
}
