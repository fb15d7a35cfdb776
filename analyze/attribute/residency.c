#include "analyze/attribute/residency.h"

static uint64_t fall(uint64_t before, uint64_t after) {
    return before > after ? before - after : 0;
}

static void add_bytes(struct scene *scene, struct instance *owner, enum fact fact, uint64_t bytes) {
    tally_add(accounts_tally(&scene->accounts, owner, (struct origin){0}, fact, 0),
              &(struct tally){.count = 1, .bytes = bytes});
}

void apply_residency(struct scene *scene, struct sweeps *sweeps, const struct um_event *event) {
    const struct um_residency *const now = &event->residency;
    if (event->time != sweeps->time) {
        sweeps->previous_time = sweeps->time;
        sweeps->time = event->time;
    }
    struct instance *const owner =
        owners_main(&scene->owners, now->address, now->bytes, event->time);
    if (owner->kind == KIND_UNATTRIBUTED)
        return;
    add_bytes(scene, owner, FACT_SAMPLED, now->bytes);
    add_bytes(scene, owner, FACT_SAMPLED_ON_HOST, now->host_bytes);
    add_bytes(scene, owner, FACT_SAMPLED_ON_GPU, now->gpu_bytes);
    if (scene->operations.kernels_ended > MAX(sweeps->previous_time, owner->born)) {
        add_bytes(scene, owner, FACT_SAMPLED_BUSY, now->bytes);
        add_bytes(scene, owner, FACT_SAMPLED_BUSY_ON_HOST, now->host_bytes);
    }

    /* Growth on one side is a move only as far as the other side shrank; the rest is first touch.
     */
    if (!owner->has_slices)
        map_put_pointer(&scene->accounts.slices, owner->number, allocate(1, sizeof(struct map)));
    owner->has_slices = true;
    struct map *const slices = map_get(&scene->accounts.slices, owner->number).pointer;
    struct um_residency *before = map_get(slices, now->address).pointer;
    if (!before) {
        before = allocate(1, sizeof *before);
        map_put_pointer(slices, now->address, before);
    }
    add_bytes(
        scene, owner, FACT_SAMPLED_TO_GPU,
        MIN(fall(before->host_bytes, now->host_bytes), fall(now->gpu_bytes, before->gpu_bytes)));
    add_bytes(
        scene, owner, FACT_SAMPLED_TO_HOST,
        MIN(fall(before->gpu_bytes, now->gpu_bytes), fall(now->host_bytes, before->host_bytes)));
    *before = *now;

    if (scene->accounts.observer && !scene->accounts.is_paused)
        scene->accounts.observer->see(scene->accounts.observer->context,
                                      &(struct observation){.kind = SEEN_RESIDENCY,
                                                            .start = event->time,
                                                            .instance = owner->number,
                                                            .address = now->address,
                                                            .bytes = now->bytes,
                                                            .host_bytes = now->host_bytes,
                                                            .gpu_bytes = now->gpu_bytes});
}
