#include "lib/config/active_options.h"

#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/base/warn.h"

#include <pthread.h>
#include <string.h>

struct um_options um_options;
uint64_t um_loaded_at;

static void load_options(void) {
    um_loaded_at = um_clock_read(CLOCK_REALTIME);
    um_warn_init();
    um_options_read(&um_options, NULL);
    /* Copy the texts, since the host may overwrite its environment, as setproctitle does. */
    um_options.local_dir = um_options.local_dir ? um_absolute_path(um_options.local_dir) : NULL;
    um_options.ranks = um_options.ranks ? strdup(um_options.ranks) : NULL;
    um_options.cupti = um_options.cupti ? strdup(um_options.cupti) : NULL;
    um_options.capture_region =
        um_options.capture_region ? strdup(um_options.capture_region) : NULL;
}

void um_options_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_options);
}
