/* Finds the migration records that serve one fault.
 *
 * The driver reports the faulted pages, and what its prefetcher adds before and after them, as
 * separate records. They lie end to end in one block, and each starts as the one before ends. Such
 * batches are most of a large log, and their records share their code, array and history. Looking
 * those up once for the batch halves the work. */
#ifndef UM_ATTRIBUTE_BATCHES_H
#define UM_ATTRIBUTE_BATCHES_H

#include "analyze/attribute/scene.h"

/* How far a record's start may be from the end of the one before it. */
enum { BATCH_SLACK_NS = 1000 };

static inline void begin_batch(struct batch *batch, const struct um_event *event) {
    batch->records[0] = batch->main = event;
    batch->count = 1;
    batch->bytes = event->migration.bytes;
    batch->copy_ns = event->migration.duration;
}

/* Whether the next record in view has this cause, and carries on from `last` before `until`. */
static inline bool is_continued(const struct event_ring *ahead, const struct um_event *last,
                                enum um_cause cause, uint64_t until) {
    const struct um_event *const next = ring_at(ahead, ahead->head);
    const struct um_migration *const record = &next->migration, *const before = &last->migration;
    return ahead->head < ahead->tail && next->type == UM_EVENT_MIGRATION &&
           record->cause == cause && record->address == before->address + before->bytes &&
           record->direction == before->direction && record->device == before->device &&
           next->time < until &&
           next->time - last->time - before->duration + BATCH_SLACK_NS < 2 * BATCH_SLACK_NS &&
           before->address % DRIVER_BLOCK_SIZE + before->bytes < DRIVER_BLOCK_SIZE &&
           record->bytes - 1 < DRIVER_BLOCK_SIZE - record->address % DRIVER_BLOCK_SIZE &&
           !ring_is_tied(ahead);
}

static inline void extend_batch(struct batch *batch, struct event_ring *ahead) {
    const struct um_event *const next = ring_at(ahead, ahead->head++);
    batch->records[batch->count++] = next;
    batch->bytes += next->migration.bytes;
    batch->copy_ns += next->migration.duration;
}

/* Until when records have the same kernel as this one. The host's need none. */
static inline uint64_t same_kernel_until(const struct scene *scene, const struct um_event *event) {
    if (event->time < scene->operations.sole_until)
        return scene->operations.sole_until;
    return event->migration.direction == UM_COUNTER_DTOH ? UINT64_MAX : 0;
}

/* Takes the rest of a batch that was just begun out of the ring. It stops where anything else is
 * due, such as an event of the host, or the end of a kernel or of a GPU's fault. */
static inline void complete_batch(struct scene *scene, struct batch *batch) {
    struct event_ring *const ahead = &scene->window.ahead[UM_STREAM_UM];
    const uint64_t until = MIN(MIN(scene->steady_until, scene->stalls.first_end),
                               same_kernel_until(scene, batch->main));
    if (batch->main->migration.direction == UM_COUNTER_DTOD ||
        batch->bytes - 1 >= DRIVER_BLOCK_SIZE)
        return;
    if (batch->main->migration.cause == UM_CAUSE_DRIVER_PREFETCH &&
        is_continued(ahead, batch->main, UM_CAUSE_FAULT, until)) {
        extend_batch(batch, ahead);
        batch->main = batch->records[1];
    }
    if (batch->main->migration.cause == UM_CAUSE_FAULT &&
        is_continued(ahead, batch->main, UM_CAUSE_DRIVER_PREFETCH, until))
        extend_batch(batch, ahead);
}

#endif
