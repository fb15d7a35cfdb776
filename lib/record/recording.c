#include "lib/record/recording.h"

atomic_bool um_recording_is_on;
struct um_listener um_listener;

void um_recording_switch_on(struct um_listener listener) {
    um_listener = listener;
    um_recording_is_on = true;
}

void um_recording_switch_off(void) {
    um_recording_is_on = false;
}
