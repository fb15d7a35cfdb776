#include "analyze/findings/traffic_rows.h"

#include "analyze/model/site.h"

#include <stdlib.h>
#include <string.h>

void traffic_rows_append(struct traffic_rows *rows, const struct traffic_rows *more) {
    for (size_t i = 0; i < more->all.count; i++)
        VECTOR_PUSH(&rows->all, more->all.items[i]);
}

/* The leg is checked, as a damaged summary can hold any number. */
static bool is_among(const struct traffic_key *key, uint32_t legs) {
    return key->leg < 32 && legs >> key->leg & 1;
}

struct tally traffic_sum(const struct profile *profile, const struct traffic_rows *rows,
                         uint32_t legs) {
    struct tally sum = {0};
    for (size_t i = 0; i < rows->all.count; i++) {
        if (!is_among(traffic_key_at(profile, rows->all.items[i]), legs))
            continue;
        const struct tally part = tally_at(profile, TABLE_TRAFFIC, rows->all.items[i]);
        tally_add(&sum, &part);
    }
    return sum;
}

uint32_t users_stack(const struct profile *profile, const struct code *code) {
    const uint32_t own = stack_from_site(profile, code->stack);
    if (stack_is_users(profile, own))
        return own;
    const uint32_t before = stack_from_site(profile, code->after);
    return stack_is_users(profile, before) ? before : 0;
}

struct placed_row {
    uint32_t place[4]; /* its line or else its region, kernel, partner and device */
    uint32_t id;
    struct tally tally;
};

/* Between equals, the order must not depend on how the profile was merged. */
static int compare_weights(const struct profile *profile, const struct tally *a, uint32_t a_id,
                           const struct tally *b, uint32_t b_id) {
    const int order = tally_compare(b, a);
    return order ? order : profile_compare(profile, TABLE_TRAFFIC, a_id, b_id);
}

static int compare_places(const void *left, const void *right, void *profile) {
    const struct placed_row *const a = left;
    const struct placed_row *const b = right;
    const int order = memcmp(a->place, b->place, sizeof a->place);
    return order ? order : compare_weights(profile, &a->tally, a->id, &b->tally, b->id);
}

static int compare_sums(const void *left, const void *right, void *profile) {
    const struct placed_row *const a = left;
    const struct placed_row *const b = right;
    return compare_weights(profile, &a->tally, a->id, &b->tally, b->id);
}

static uint32_t line_of(const struct profile *profile, const struct code *code) {
    const uint32_t own = users_stack(profile, code);
    const struct frame *const frame = stack_frame(profile, own ? own : code->stack);
    if (!frame)
        return code->region << 1 | 1;
    /* Library code is keyed by function, since one call of a routine faults at several
     * instructions. */
    return (own || !frame->function ? frame->location : frame->function) << 1;
}

struct spots spots_of(const struct profile *profile, const struct traffic_rows *rows, uint32_t legs,
                      bool are_by_device) {
    VECTOR(struct placed_row) placed = {0};
    for (size_t i = 0; i < rows->all.count; i++) {
        const uint32_t id = rows->all.items[i];
        const struct traffic_key *const key = traffic_key_at(profile, id);
        if (!is_among(key, legs))
            continue;
        const struct placed_row row = {{line_of(profile, &key->code), key->code.kernel,
                                        key->code.partner, are_by_device ? key->code.device : 0},
                                       id,
                                       tally_at(profile, TABLE_TRAFFIC, id)};
        if (row.tally.count + row.tally.bytes > 0)
            VECTOR_PUSH(&placed, row);
    }
    VECTOR_SORT(&placed, compare_places, profile);
    size_t count = 0;
    for (size_t i = 0; i < placed.count; i++) {
        struct placed_row *const last = count ? &placed.items[count - 1] : NULL;
        if (last && memcmp(last->place, placed.items[i].place, sizeof last->place) == 0)
            tally_add(&last->tally, &placed.items[i].tally);
        else
            placed.items[count++] = placed.items[i];
    }
    sort(placed.items, count, sizeof *placed.items, compare_sums, profile);
    struct spots spots = {0};
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(&spots.all, (struct spot){traffic_key_at(profile, placed.items[i].id)->code,
                                              placed.items[i].tally});
    free(placed.items);
    return spots;
}

struct code main_code(const struct profile *profile, const struct traffic_rows *rows,
                      uint32_t legs) {
    const struct spots spots = spots_of(profile, rows, legs, false);
    const struct code code = spots.all.count ? spots.all.items[0].code : (struct code){0};
    free(spots.all.items);
    return code;
}
