#include "analyze/model/spans.h"

enum { SPANS_LISTED = 8 };

static void spans_flush(struct spans *spans) {
    if (spans->count == 0 || spans->written++ > SPANS_LISTED)
        return;
    buffer_add(&spans->text, spans->written > 1 ? ", " : "");
    if (spans->written > SPANS_LISTED)
        buffer_add(&spans->text, "...");
    else
        buffer_printf(&spans->text, spans->last > spans->first ? "%u-%u" : "%u", spans->first,
                      spans->last);
}

void spans_add(struct spans *spans, uint32_t number) {
    if (spans->count > 0 && number == spans->last)
        return;
    if (spans->count == 0 || number != spans->last + 1) {
        spans_flush(spans);
        spans->first = number;
    }
    spans->last = number;
    spans->count++;
}

void spans_finish(struct spans *spans, struct buffer *out) {
    spans_flush(spans);
    buffer_printf(out, "%s %s", spans->count > 1 ? "ranks" : "rank", buffer_string(&spans->text));
    buffer_finish(&spans->text);
}
