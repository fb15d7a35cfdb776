#include "lib/base/host.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

struct um_host_state um_host_save(void) {
    struct um_host_state state = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancellation);
    return state;
}

void um_host_restore(struct um_host_state state) {
    pthread_setcancelstate(state.cancellation, NULL);
    errno = state.error;
}

/* The copy goes into static storage, as not every allocator can be called this soon after a
 * fork. */
void um_abandon(const void *state, size_t size) {
    __attribute__((used)) static void *words[512];
    static size_t count;
    const size_t needed = (size + sizeof *words - 1) / sizeof *words;
    if (count + needed <= sizeof words / sizeof *words) {
        memcpy(words + count, state, size);
        count += needed;
    }
}
