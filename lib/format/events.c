#include "lib/format/events.h"

#include <string.h>

struct um_text um_text_of(const char *string) {
    return string ? (struct um_text){string, strlen(string)} : (struct um_text){"", 0};
}
