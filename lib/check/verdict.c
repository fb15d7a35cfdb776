#include "lib/check/verdict.h"

#include "lib/base/one_line.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { VERDICT_WIDTH = 8, SUBJECT_WIDTH = 18, TEXT_WIDTH = 100 - VERDICT_WIDTH - SUBJECT_WIDTH };

static bool was_given[UM_VERDICT_FAILED + 1];

static void print_wrapped(const char *text) {
    while (strlen(text) > TEXT_WIDTH) {
        const char *space = memrchr(text, ' ', TEXT_WIDTH + 1);
        space = space ? space : strchr(text, ' ');
        if (!space)
            break;
        printf("%.*s\n%*s", (int)(space - text), text, VERDICT_WIDTH + SUBJECT_WIDTH, "");
        text = space + 1;
    }
    puts(text);
}

void um_verdict(enum um_verdict verdict, const char *subject, const char *format, ...) {
    static const char *const words[] = {"ok", "unseen", "limited", "FAILED"};
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    um_format_line(text, sizeof text, ' ', format, arguments);
    va_end(arguments);
    was_given[verdict] = true;
    printf("%-*s%-*s", VERDICT_WIDTH, words[verdict], SUBJECT_WIDTH, subject);
    print_wrapped(text);
    fflush(stdout);
}

bool um_any_verdict(enum um_verdict verdict) {
    return was_given[verdict];
}
