/* A line's prefetches are idle if nine in ten move nothing. One that creates pages has no record
 * either, so they must also ask for the same pages several times. On a full GPU even an idle one
 * has an effect, as it makes its pages the last to be evicted.
 *
 * A copy's time includes the faults that it raises, and those have a class of their own. */
#include "analyze/pages/calls.h"

#include <stdlib.h>

enum { IDLE_CALLS_MIN = 10, USEFUL_SHARE = 10, REQUESTS_OF_A_PAGE = 4 };

/* A smaller copy takes as long from pinned memory. */
enum { COPY_BYTES_MIN = 4 << 10 };

/* Sums by the line that made the call. */
struct line {
    struct tally calls, useful;
    uint64_t fault_ns;
};

struct lines {
    struct map places; /* by kernel_key: an index plus 1 */
    VECTOR(struct line) all;
};

static bool is_copy(const struct flow_entry *entry) {
    return entry->flow == FLOW_FROM_PAGEABLE || entry->flow == FLOW_TO_PAGEABLE;
}

static struct line *line_of(struct lines *lines, const struct flow_entry *entry) {
    const uint64_t key = kernel_key(&entry->code);
    if (!map_get(&lines->places, key).number) {
        VECTOR_PUSH(&lines->all, (struct line){0});
        map_put_number(&lines->places, key, lines->all.count);
    }
    return &lines->all.items[map_get(&lines->places, key).number - 1];
}

static void settle_prefetches(const struct life *life, struct flow_entry *entry,
                              const struct line *line) {
    const uint64_t idle = line->calls.count - MIN(line->calls.count, line->useful.count);
    if (idle < IDLE_CALLS_MIN || line->useful.count > line->calls.count / USEFUL_SHARE ||
        line->calls.bytes / REQUESTS_OF_A_PAGE < entry->covered_bytes ||
        life->capacity->first_eviction_step > 0)
        return;
    const uint64_t idle_ns =
        line->calls.stall_ns - MIN(line->calls.stall_ns, line->useful.stall_ns);
    struct tally *const tally = &entry->tally;
    entry->class = CLASS_IDLE_PREFETCH;
    tally->peak = line->calls.count;
    tally->count = prorate(tally->count, idle, line->calls.count);
    tally->below_ns = prorate(tally->below_ns, idle_ns, line->calls.stall_ns);
    tally->host_wait_ns = tally->stall_ns = prorate(tally->stall_ns, idle_ns, line->calls.stall_ns);
}

static void settle_copies(struct flow_entry *entry, const struct line *line) {
    if (line->calls.bytes / MAX(line->calls.count, 1) < COPY_BYTES_MIN)
        return;
    struct tally *const tally = &entry->tally;
    entry->class = CLASS_PAGEABLE_COPY;
    const struct tally in_faults = tally_split(tally, line->fault_ns, line->calls.stall_ns);
    tally->count += in_faults.count;
    tally->bytes += in_faults.bytes;
}

void settle_calls(struct life *life) {
    bool has_calls = false;
    EACH_ENTRY (entry, life) {
        has_calls |= entry->leg == LEG_CALL;
    }
    if (!has_calls)
        return;
    struct lines lines = {0};
    EACH_ENTRY (entry, life) {
        if (entry->leg == LEG_CALL)
            tally_add(&line_of(&lines, entry)->calls, &entry->tally);
        else if (entry->flow == FLOW_USEFUL_PREFETCH)
            tally_add(&line_of(&lines, entry)->useful, &entry->tally);
        else if (entry->flow <= FLOW_FIRST_TOUCH)
            line_of(&lines, entry)->fault_ns += entry->tally.stall_ns;
    }
    EACH_ENTRY (entry, life) {
        if (entry->flow == FLOW_PREFETCH_CALL)
            settle_prefetches(life, entry, line_of(&lines, entry));
        else if (is_copy(entry))
            settle_copies(entry, line_of(&lines, entry));
    }
    map_finish(&lines.places);
    free(lines.all.items);
}
