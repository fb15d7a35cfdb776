#include "lib/format/events.h"

#include <string.h>

enum um_stream um_event_stream(enum um_event_type type) {
#define STREAM_OF(number, stream, NAME, name) [number] = UM_STREAM_##stream,
    static const uint8_t streams[] = {UM_EVENTS(STREAM_OF)};
    return (enum um_stream)streams[type];
}

struct um_text um_text_of(const char *string) {
    return string ? (struct um_text){string, strlen(string)} : (struct um_text){"", 0};
}
