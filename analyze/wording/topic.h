/* What advice is about, as its words and code need it. */
#ifndef UM_WORDING_TOPIC_H
#define UM_WORDING_TOPIC_H

#include "analyze/advice/plan.h"
#include "analyze/findings/recurrence.h"
#include "analyze/model/language.h"
#include "analyze/model/portion.h"

/* Phrases such as " in main (app.c:9)"; may be empty, never NULL. */
struct places {
    const char *prefetch_to_gpu, *prefetch_to_host, *advice, *device_site;
    const char *array; /* the name of the first */
    const char *pool;  /* the name of the pool that these many pieces lie in */
};

struct topic {
    struct situation situation;
    struct recurrence recurrence;
    struct places places;
    bool is_plural;       /* it is about several arrays */
    bool has_other_ranks; /* so the host's code may be packing messages */

    /* Of the array that the code is for. */
    enum memory_kind kind;
    enum language language;
    const char *variable;
    bool is_pooled;   /* from a CUDA memory pool */
    bool has_offsets; /* those of `part` are right for a pointer to any instance */
    uint64_t size_bytes;
    uint64_t pieces; /* of one pool, where the row is several; else 0 */
    struct portion part, host_part;
};

static inline bool topic_has(const struct topic *topic, pattern bits) {
    return topic->situation.pattern & bits;
}

/* Whether a step is a prefetch that the program makes, though not to enough effect. */
static inline bool is_already_called(const struct step *step, const struct topic *topic) {
    return (step->remedy == REMEDY_PREFETCH_TO_GPU && topic_has(topic, HAS_PREFETCH_TO_GPU)) ||
           (step->remedy == REMEDY_PREFETCH_TO_HOST && topic_has(topic, HAS_PREFETCH_TO_HOST));
}

/* A prefetch inside the loop would be called in every step, and move nothing after the first. */
static inline bool is_before_loop(const struct topic *topic) {
    const struct recurrence *const when = &topic->recurrence;
    return is_cold(topic->situation.trouble) && when->recurs == ANSWER_NO &&
           !topic_has(topic, REPEATS) && when->first > 0 && when->moments & AT_START;
}

/* The host needs other pages in each step. */
static inline bool host_varies(const struct topic *topic) {
    return topic_has(topic, is_bouncing(topic->situation.trouble) ? VARIES_BY_STEP | ON_SEVERAL_GPUS
                                                                  : IN_SLICES_ON_HOST);
}

#endif
