/* Prints each distinct piece of code that the advice can hold, under a line "@ DIALECT CUDA". It
 * goes through every value of all that the choice of code depends on. */
#include "analyze/wording/advice.h"

#include <stdio.h>

enum { MIB = 1 << 20 };

/* Takes the next digit, in base `count`, off a number that stands for a situation. */
static uint32_t pick(uint32_t *number, uint32_t count) {
    const uint32_t digit = *number % count;
    *number /= count;
    return digit;
}

static struct topic topic_at(uint32_t *number, struct platform *platform) {
    static const uint32_t majors[] = {0, 12, 13};
    static const pattern calls[] = {0, HAS_PREFETCH_TO_GPU | HAS_PREFER_GPU | HAS_PREFER_HOST,
                                    HAS_PREFETCH_TO_HOST | HAS_ACCESSED_BY_GPU |
                                        HAS_ACCESSED_BY_HOST};
    static const pattern manners[] = {0, HOST_IS_MPI, IS_SPARSE | GPU_IS_FULL, IS_FLOODED,
                                      HOST_READS | GPU_READS};
    static const struct portion parts[] = {{.count = 0},
                                           {{{0, 4096}}, 1, .bytes = 4096},
                                           {{{8 * MIB, 6 * MIB}, {0, MIB}}, 2, .bytes = 7 * MIB}};
    struct topic topic = {{pick(number, TROUBLE_COUNT), FAULTS_TO_GPU | FAULTS_TO_HOST, platform,
                           .kept_bytes = 4 * MIB},
                          .places = {"", "", "", "", ""},
                          .has_offsets = true};
    struct situation *const situation = &topic.situation;
    const uint32_t dialect = pick(number, LANGUAGE_PYTHON + 3);
    situation->is_view = dialect > LANGUAGE_PYTHON;
    topic.variable = situation->is_view ? "view" : "ptr";
    topic.language = situation->is_view ? LANGUAGE_CXX : dialect;
    *platform = (struct platform){majors[pick(number, COUNT_OF(majors))],
                                  .has_gpu_for_each_rank = true, .room.kept_bytes = 4 * MIB};
    platform->is_coherent = pick(number, 2);
    platform->host_maps_gpu = platform->is_coherent ? ANSWER_YES : ANSWER_NO;
    platform->room.is_cheap_to_keep = pick(number, 2);
    topic.kind = pick(number, KIND_SYSTEM + 1);
    topic.part = topic.host_part = parts[pick(number, COUNT_OF(parts))];
    topic.size_bytes = pick(number, 2) || topic.part.bytes ? 64 * MIB : 8;
    situation->part_bytes = situation->host_part_bytes = topic.part.bytes;
    situation->host_gains_more = pick(number, 2);
    situation->pattern |= calls[pick(number, COUNT_OF(calls))];
    situation->pattern |=
        manners[pick(number, COUNT_OF(manners))] |
        pattern_if(dialect > LANGUAGE_PYTHON + 1 && is_cold(situation->trouble), IN_CONSTRUCTOR) |
        pattern_if(topic.kind == KIND_SYSTEM, IS_SYSTEM_MEMORY) |
        pattern_if(topic.part.bytes, IS_PART) |
        pattern_if((topic.part.bytes ? topic.part.bytes : topic.size_bytes) <= SCALAR_BYTES,
                   IS_SCALAR);
    return topic;
}

static const char *dialect_of(const struct topic *topic) {
    static const char *const names[] = {"unknown", "c", "c++", "fortran", "rust", "python"};
    if (topic->situation.trouble == TROUBLE_SHARED_GPU)
        return "shell";
    return topic->situation.is_view ? "kokkos" : names[topic->language];
}

int main(void) {
    struct interner seen = {0};
    struct buffer snippet = {0};
    for (uint32_t index = 0;; index++) {
        uint32_t rest = index;
        struct platform platform;
        const struct topic topic = topic_at(&rest, &platform);
        if (rest > 0)
            break;
        const struct plan plan = plan_for(&topic.situation);
        struct advice_text text;
        advice_text_init(&text, &plan, &topic);
        buffer_truncate(&snippet, 0);
        buffer_printf(&snippet, "@ %s %u\n%s", dialect_of(&topic), platform.cuda_major,
                      buffer_string(&text.code));
        const uint32_t known = interner_count(&seen);
        if (text.code.size > 0 && interner_add(&seen, snippet.data) > known)
            fputs(snippet.data, stdout);
        advice_text_finish(&text);
    }
    buffer_finish(&snippet);
    interner_finish(&seen);
}
