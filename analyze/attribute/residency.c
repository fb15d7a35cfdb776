#include "analyze/attribute/residency.h"

enum { SLICES_MAX = 64 };

static uint64_t fall(uint64_t before, uint64_t after) {
    return before > after ? before - after : 0;
}

static void add_bytes(struct scene *scene, struct instance *owner, enum fact fact, uint64_t bytes) {
    tally_add(accounts_tally(&scene->accounts, owner, (struct origin){0}, fact, 0),
              &(struct tally){.count = 1, .bytes = bytes});
}

/* Also adds the sample to its allocation's check. A damaged log's further slices share the last
 * place. */
static struct um_residency *last_sample_of(struct scene *scene, struct instance *root,
                                           const struct um_event *event) {
    struct placement *const placement = accounts_placement(&scene->accounts, root);
    if (placement->checked_at == 0 && root->passed_until > 0)
        placement->checked_at = event->time;
    if (placement->checked_at == event->time) {
        placement->checked_bytes += event->residency.bytes;
        placement->checked_on_host += event->residency.host_bytes;
    }
    size_t i = 0;
    while (i < MIN(placement->slices.count, SLICES_MAX) &&
           placement->slices.items[i].address != event->residency.address)
        i++;
    if (i == placement->slices.count)
        VECTOR_PUSH(&placement->slices, (struct um_residency){0});
    return &placement->slices.items[i];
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
    struct um_residency *const before = last_sample_of(scene, root_of(owner), event);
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
