#include "analyze/attribute/copies.h"

static bool is_managed(enum um_copied_memory memory) {
    return memory == UM_COPIED_MANAGED || memory == UM_COPIED_MANAGED_STATIC;
}

void apply_copy(struct scene *scene, const struct um_operation *record) {
    const struct passed_arrays ends = passed_to(&scene->passed, &scene->allocations, record);
    scene->seen.has_unscanned_copy |= ends.outcome != UM_SCANNED;
    for (size_t i = 0; i < ends.count; i++)
        root_of(ends.instances[i])->may_be_filled = true;
    if (scene->accounts.is_paused)
        return;
    scene->catalog.process_values.explicit_bytes += record->bytes;
    scene->catalog.process_values.explicit_ns += record->duration;
    const bool is_in = record->source == UM_COPIED_PAGEABLE && is_managed(record->destination);
    const bool is_out = record->destination == UM_COPIED_PAGEABLE && is_managed(record->source);
    const uint64_t duration = MIN(record->duration, INT64_MAX / RANGE_PERCENT);
    const uint64_t loss_ns = prorate(duration, PAGEABLE_LOSS_PERCENT, 100);
    const struct tally cost = {1,
                               record->bytes,
                               duration,
                               .host_wait_ns = loss_ns,
                               .below_ns = guess_below(loss_ns),
                               .above_ns = duration - loss_ns};
    for (size_t i = 0; i < ends.count && (is_in || is_out); i++) {
        if (is_host_kind(root_of(ends.instances[i])->kind))
            continue;
        const struct origin origin = {operations_context_of(&scene->operations, record),
                                      catalog_gpu(&scene->catalog, record->device)};
        tally_add(accounts_flow(&scene->accounts, ends.instances[i], origin,
                                is_in ? FLOW_FROM_PAGEABLE : FLOW_TO_PAGEABLE, 0),
                  &cost);
    }
}
