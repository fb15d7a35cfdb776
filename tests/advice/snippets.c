/* Prints each distinct piece of code that the advice can hold, under a line "@ DIALECT CUDA". It
 * goes through every value of all that the choice of code depends on. */
#include "analyze/advice/advice.h"

#include <stdio.h>

enum { MIB = 1 << 20 };

/* Takes the next digit, in base `count`, off a number that stands for a situation. */
static uint32_t pick(uint32_t *number, uint32_t count) {
    const uint32_t digit = *number % count;
    *number /= count;
    return digit;
}

static struct situation situation_at(uint32_t *number) {
    static const uint32_t majors[] = {0, 12, 13};
    static const uint32_t calls[] = {0, CALL_PREFETCH_TO_GPU | CALL_PREFER_GPU | CALL_PREFER_HOST,
                                     CALL_PREFETCH_TO_HOST | CALL_ACCESSED_BY_GPU |
                                         CALL_ACCESSED_BY_HOST};
    static const struct portion parts[] = {{.count = 0},
                                           {{{0, 4096}}, 1, .bytes = 4096},
                                           {{{8 * MIB, 6 * MIB}, {0, MIB}}, 2, .bytes = 7 * MIB}};
    struct situation situation = {pick(number, PROBLEM_REMOTE + 1),
                                  .places = {"", "", "", "", ""},
                                  .has_offsets = true,
                                  .fit = FIT_WELL,
                                  .moves_to_gpu = true,
                                  .moves_to_host = true,
                                  .kept_bytes = 4 * MIB};
    const uint32_t dialect = pick(number, LANGUAGE_PYTHON + 3);
    situation.is_view = dialect > LANGUAGE_PYTHON;
    situation.variable = situation.is_view ? "view" : "ptr";
    situation.is_in_constructor =
        dialect > LANGUAGE_PYTHON + 1 && situation.problem == PROBLEM_COLD;
    situation.language = situation.is_view ? LANGUAGE_CXX : dialect;
    situation.platform.cuda_major = majors[pick(number, COUNT_OF(majors))];
    situation.platform.is_coherent = pick(number, 2);
    situation.platform.host_maps_gpu = situation.platform.is_coherent ? ANSWER_YES : ANSWER_NO;
    situation.platform.has_gpu_for_each_rank = true;
    situation.kind = pick(number, KIND_SYSTEM + 1);
    situation.calls_made = calls[pick(number, COUNT_OF(calls))];
    situation.part = situation.host_part = parts[pick(number, COUNT_OF(parts))];
    situation.size_bytes = pick(number, 2) || situation.part.bytes ? 64 * MIB : 8;
    situation.capacity =
        (struct capacity){.kept_bytes = 4 * MIB, .is_cheap_to_keep = pick(number, 2)};
    situation.host_is_mpi = pick(number, 2) ? ANSWER_YES : ANSWER_NO;
    situation.host_gains_more = pick(number, 2);
    return situation;
}

static const char *dialect_of(const struct situation *situation) {
    static const char *const names[] = {"unknown", "c", "c++", "fortran", "rust", "python"};
    if (situation->problem == PROBLEM_SHARED_GPU)
        return "shell";
    return situation->is_view ? "kokkos" : names[situation->language];
}

int main(void) {
    struct interner seen = {0};
    struct buffer snippet = {0};
    for (uint32_t index = 0;; index++) {
        uint32_t rest = index;
        const struct situation situation = situation_at(&rest);
        if (rest > 0)
            break;
        const struct plan plan = plan_for(&situation);
        struct advice_text text;
        advice_text_init(&text, &plan, &situation);
        buffer_truncate(&snippet, 0);
        buffer_printf(&snippet, "@ %s %u\n%s", dialect_of(&situation),
                      situation.platform.cuda_major, buffer_string(&text.code));
        const uint32_t known = interner_count(&seen);
        if (text.code.size > 0 && interner_add(&seen, snippet.data) > known)
            fputs(snippet.data, stdout);
        advice_text_finish(&text);
    }
    buffer_finish(&snippet);
    interner_finish(&seen);
}
