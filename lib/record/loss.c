#include "lib/record/loss.h"

#include <stdatomic.h>

static _Atomic uint64_t losses[UM_LOSS_KIND_COUNT];

void um_loss(enum um_loss_kind kind, uint64_t count) {
    atomic_fetch_add_explicit(&losses[kind], count, memory_order_relaxed);
}

uint64_t um_loss_take(enum um_loss_kind kind) {
    return atomic_exchange(&losses[kind], 0);
}

void um_losses_forget(void) {
    for (size_t kind = 0; kind < UM_LOSS_KIND_COUNT; kind++)
        losses[kind] = 0;
}
