#include "analyze/wording/clues.h"

#include "analyze/base/units.h"

#include <stdlib.h>

struct buffer *add_clue(struct evidence *evidence, const char *label, const char *actor) {
    VECTOR_PUSH(&evidence->clues, (struct clue){.label = label});
    struct clue *const clue = &evidence->clues.items[evidence->clues.count - 1];
    buffer_add(&clue->actor, actor);
    return &clue->text;
}

const char *it_or_them(const struct subject *subject) {
    return is_plural(subject) ? "them" : "it";
}

const char *over_processes(const struct subject *subject) {
    const struct run *const run = subject->narrator->run;
    return run->active_processes <= 1                  ? ""
           : run->active_processes == run->ranks.count ? " over all ranks"
                                                       : " over all processes";
}

void add_code_clue(struct evidence *evidence, const struct subject *subject, const char *label,
                   const char *actor, const char *deed, uint32_t legs) {
    const struct spots spots = spots_of(subject->narrator->profile, &subject->rows, legs, false);
    if (spots.all.count == 0)
        return;
    struct buffer *const text = add_clue(evidence, label, actor);
    buffer_printf(text, "%s %s", deed, it_or_them(subject));
    const size_t start = text->size;
    add_place(subject->narrator, text, &spots.all.items[0].code);
    if (spots.all.count > 1 && text->size > start)
        buffer_printf(text, ", and %s more", grouped_text(spots.all.count - 1).text);
    free(spots.all.items);
}
