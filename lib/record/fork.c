#include "lib/record/fork.h"

#include "lib/record/live_arrays.h"
#include "lib/record/loss.h"
#include "lib/record/ranges.h"
#include "lib/record/string_ids.h"
#include "lib/record/writer.h"

void um_recording_forget(void) {
    um_recording_switch_off();
    um_writer_forget();
    um_queues_forget();
    um_threads_forget();
    um_ranges_forget();
    um_meta_forget();
    um_losses_forget();
    um_strings_forget();
    um_live_arrays_forget();
}
