#include "lib/record/recording.h"

#include "lib/record/string_ids.h"
#include "lib/record/writer.h"

atomic_bool um_recording_is_on;
struct um_listener um_listener;

void um_recording_switch_on(struct um_listener listener) {
    um_listener = listener;
    um_recording_is_on = true;
}

void um_recording_switch_off(void) {
    um_recording_is_on = false;
}

void um_recording_forget(void) {
    um_recording_switch_off();
    um_writer_forget();
    um_queues_forget();
    um_threads_forget();
    um_meta_forget();
    um_strings_forget();
}
