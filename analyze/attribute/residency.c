/* Samples of where system-allocated memory lives. They stay apart from counted migrations. */
#include "analyze/attribute/pass.h"

static uint64_t fall(uint64_t before, uint64_t after) {
    return before > after ? before - after : 0;
}

static void add_bytes(struct pass *pass, struct instance *owner, enum fact fact, uint64_t bytes) {
    tally_add(accounts_fact(&pass->accounts, owner, (struct origin){0}, fact),
              &(struct tally){.count = 1, .bytes = bytes});
}

void apply_residency(struct pass *pass, const struct um_event *event) {
    const struct um_residency *const now = &event->residency;
    if (event->time != pass->sweep_time) {
        pass->previous_sweep_time = pass->sweep_time;
        pass->sweep_time = event->time;
    }
    struct instance *const owner =
        owners_main(&pass->owners, now->address, now->bytes, event->time);
    if (owner->kind == KIND_UNATTRIBUTED)
        return;
    add_bytes(pass, owner, FACT_SAMPLED, now->bytes);
    add_bytes(pass, owner, FACT_SAMPLED_ON_HOST, now->host_bytes);
    add_bytes(pass, owner, FACT_SAMPLED_ON_GPU, now->gpu_bytes);
    if (pass->operations.kernels_ended > MAX(pass->previous_sweep_time, owner->born)) {
        add_bytes(pass, owner, FACT_SAMPLED_BUSY, now->bytes);
        add_bytes(pass, owner, FACT_SAMPLED_BUSY_ON_HOST, now->host_bytes);
    }

    /* Growth on one side is a move only as far as the other side shrank; the rest is first touch.
     */
    if (!owner->has_slices)
        map_put_pointer(&pass->accounts.slices, owner->number, allocate(1, sizeof(struct map)));
    owner->has_slices = true;
    struct map *const slices = map_get(&pass->accounts.slices, owner->number).pointer;
    struct um_residency *before = map_get(slices, now->address).pointer;
    if (!before) {
        before = allocate(1, sizeof *before);
        map_put_pointer(slices, now->address, before);
    }
    add_bytes(
        pass, owner, FACT_SAMPLED_TO_GPU,
        MIN(fall(before->host_bytes, now->host_bytes), fall(now->gpu_bytes, before->gpu_bytes)));
    add_bytes(
        pass, owner, FACT_SAMPLED_TO_HOST,
        MIN(fall(before->gpu_bytes, now->gpu_bytes), fall(now->host_bytes, before->host_bytes)));
    *before = *now;

    if (pass->accounts.observer && !pass->accounts.is_paused)
        pass->accounts.observer->see(pass->accounts.observer->context,
                                     &(struct observation){.kind = SEEN_RESIDENCY,
                                                           .start = event->time,
                                                           .instance = owner->number,
                                                           .address = now->address,
                                                           .bytes = now->bytes,
                                                           .host_bytes = now->host_bytes,
                                                           .gpu_bytes = now->gpu_bytes});
}
