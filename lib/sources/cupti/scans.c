/* A thread logs a set of arrays once, into one of its numbered slots, and later launches only name
 * the slot. It also caches which slot each combination of pointers gave, until an array comes or
 * goes. So a launch in a steady loop reads its arguments once, takes no lock and logs one small
 * event. */
#include "lib/sources/cupti/scans.h"

#include "lib/base/hash.h"

#include <stdlib.h>

/* The caches are set-associative: a hash picks a group of WAYS entries, any of which may be
 * used. */
enum { SIGNATURES_KEPT = 256, ANSWERS_KEPT = 256, WAYS = 4 };

struct known_signature {
    const void *handle;
    const char *name;
    uint64_t version;
    const struct um_signature *signature;
};

struct answer {
    uint64_t question, set_hash;
    uint32_t slot;
};

struct um_scan_memo {
    uint64_t random;
    struct known_signature signatures[SIGNATURES_KEPT];
    struct answer answers[ANSWERS_KEPT];
    uint64_t slots[UM_SCAN_SLOTS]; /* the hash of the set in each */
    struct um_array arrays[UM_PASSED_MAX];
};

static struct um_scan_memo *memo_of(struct um_thread *thread) {
    if (!thread->scan_memo) {
        struct um_shield shield;
        um_shield_raise(&shield);
        thread->scan_memo = calloc(1, sizeof *thread->scan_memo);
        um_shield_lower(&shield);
    }
    return thread->scan_memo;
}

static uint32_t group_of(uint64_t hash, uint32_t entries) {
    return (uint32_t)((hash >> 32) * (entries / WAYS) >> 32) * WAYS;
}

/* Picks the entry to replace at random. With a fixed order, a loop over too many sets would always
 * miss. */
static uint32_t any_way(struct um_scan_memo *memo) {
    memo->random = memo->random * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(memo->random >> 32) % WAYS;
}

const struct um_signature *um_scan_signature(struct um_thread *thread, const void *handle,
                                             const char *name) {
    struct um_scan_memo *const memo = memo_of(thread);
    if (!memo || !name)
        return um_signature_of(handle, name);
    struct known_signature *const group =
        &memo->signatures[group_of(um_hash_add(0, (uint64_t)handle), SIGNATURES_KEPT)];
    const uint64_t version = um_signatures_version;
    for (const struct known_signature *known = group; known < group + WAYS; known++) {
        if (known->handle == handle && known->name == name && known->version == version)
            return known->signature;
    }
    struct known_signature *const known = &group[any_way(memo)];
    *known = (struct known_signature){handle, name, version, um_signature_of(handle, name)};
    return known->signature;
}

static uint64_t word_at(const void *value, uint32_t index) {
    uint64_t word;
    memcpy(&word, (const char *)value + index * sizeof word, sizeof word);
    return word;
}

void um_scan_each_word(const struct um_kernel_arguments *arguments, void (*see)(uint64_t word)) {
    for (uint32_t i = 0; i < arguments->count; i++) {
        const struct um_parameter parameter = arguments->parameters[i];
        for (uint32_t index = 0; index < parameter.words; index++)
            see(word_at(arguments->values[parameter.ordinal], index));
    }
}

struct bounds {
    uint64_t low, width;
};

static struct bounds bounds_of_arrays(void) {
    const uint64_t low = um_live_arrays.low, high = um_live_arrays.high;
    return (struct bounds){low, high > low ? high - low : 0};
}

struct um_array_set um_scan_begin(struct um_thread *thread) {
    struct um_scan_memo *const memo = memo_of(thread);
    return (struct um_array_set){memo ? UM_SCANNED : UM_UNSCANNED_LIMIT,
                                 .arrays = memo ? memo->arrays : NULL};
}

static bool is_among(const struct um_array *arrays, uint32_t count, struct um_array array) {
    for (uint32_t i = 0; i < count; i++) {
        if (arrays[i].address == array.address && arrays[i].bytes == array.bytes)
            return true;
    }
    return false;
}

static bool add_matches(struct um_array_set *set, const struct um_kernel_arguments *arguments) {
    const struct bounds bounds = bounds_of_arrays();
    const uint32_t earlier = set->count;
    for (uint32_t i = 0; i < arguments->count; i++) {
        const struct um_parameter parameter = arguments->parameters[i];
        for (uint32_t index = 0; index < parameter.words; index++) {
            const uint64_t word = word_at(arguments->values[parameter.ordinal], index);
            struct um_array array;
            if (word - bounds.low >= bounds.width || !um_live_arrays_find_new(word, &array) ||
                is_among(set->arrays, earlier, array))
                continue;
            if (set->count == UM_PASSED_MAX)
                return false;
            set->arrays[set->count++] = array;
            set->hash = um_hash_add(um_hash_add(set->hash, array.address), array.bytes) | 1;
        }
    }
    return true;
}

void um_scan_add(struct um_array_set *set, const struct um_kernel_arguments *arguments) {
    if (set->outcome == UM_SCANNED)
        set->outcome = arguments->outcome;
    if (set->outcome == UM_SCANNED) {
        if (!um_live_arrays_begin_search() || !add_matches(set, arguments))
            set->outcome = UM_UNSCANNED_LIMIT;
        um_live_arrays_end_search();
    }
    if (set->outcome != UM_SCANNED)
        *set = (struct um_array_set){set->outcome, .arrays = set->arrays};
}

/* Slot 0 always holds the empty set, and the others of its group stay unused. */
static uint32_t first_slot_for(uint64_t set_hash) {
    return WAYS + group_of(set_hash, UM_SCAN_SLOTS - WAYS);
}

static void log_scan(struct um_thread *thread, struct um_scan_subject subject, uint32_t slot,
                     enum um_scan_outcome outcome) {
    UM_EMIT(thread, subject.time, SCAN, scan, .thread = thread->id,
            .correlation = subject.correlation, .node = subject.node, .slot = slot,
            .outcome = (uint8_t)outcome);
}

/* The slot that holds the set, which is logged first if it is new. 0 if it could not be logged
 * whole. */
static uint32_t slot_with(struct um_thread *thread, uint64_t time, const struct um_array_set *set) {
    struct um_scan_memo *const memo = memo_of(thread);
    if (!memo)
        return 0;
    const uint32_t first = first_slot_for(set->hash);
    for (uint32_t slot = first; slot < first + WAYS; slot++) {
        if (memo->slots[slot] == set->hash)
            return slot;
    }
    const uint32_t slot = first + any_way(memo);
    bool is_logged = true;
    for (uint32_t i = 0; i < set->count; i++)
        is_logged &= UM_EMIT(thread, time, PASSED, passed, .thread = thread->id, .slot = slot,
                             .index = i, .count = set->count, .address = set->arrays[i].address,
                             .bytes = set->arrays[i].bytes);
    memo->slots[slot] = is_logged ? set->hash : 0;
    return is_logged ? slot : 0;
}

/* Returns false if the kernel is logged as unscanned. */
static bool log_set(struct um_thread *thread, struct um_scan_subject subject,
                    const struct um_array_set *set, uint32_t *slot) {
    *slot = set->count ? slot_with(thread, subject.time, set) : 0;
    const enum um_scan_outcome outcome = set->count && !*slot ? UM_UNSCANNED_LIMIT : set->outcome;
    log_scan(thread, subject, *slot, outcome);
    return outcome == UM_SCANNED;
}

void um_scan_log(struct um_thread *thread, struct um_scan_subject subject,
                 const struct um_array_set *set) {
    log_set(thread, subject, set, &(uint32_t){0});
}

/* The cache key: a hash of the words that could be pointers, and of the live arrays' version. It is
 * a sum, so that the processor can work on several words at once. Each term is quadratic, so that
 * raising one pointer and lowering another does not cancel out. */
static uint64_t question_of(const struct um_kernel_arguments *arguments) {
    const uint64_t version = um_live_arrays.version;
    const struct bounds bounds = bounds_of_arrays();
    uint64_t sum = 0;
    for (uint32_t i = 0; i < arguments->count; i++) {
        const struct um_parameter parameter = arguments->parameters[i];
        const void *const value = arguments->values[parameter.ordinal];
        for (uint32_t index = 0; index < parameter.words; index++) {
            const uint64_t word = word_at(value, index);
            if (word - bounds.low < bounds.width) {
                const __uint128_t product =
                    (__uint128_t)(word ^ 0xa0761d6478bd642f) * (word ^ 0xe7037ed1a0b428db);
                sum += (uint64_t)product ^ (uint64_t)(product >> 64);
            }
        }
    }
    return sum ? um_hash_add(um_hash_add(0, sum), version) | 1 : 0;
}

void um_scan_and_log(struct um_thread *thread, struct um_scan_subject subject,
                     const struct um_kernel_arguments *arguments) {
    const uint64_t question = question_of(arguments);
    struct um_scan_memo *const memo = question ? memo_of(thread) : NULL;
    if (!memo) {
        log_scan(thread, subject, 0, question ? UM_UNSCANNED_LIMIT : arguments->outcome);
        return;
    }
    struct answer *const group = &memo->answers[group_of(question, ANSWERS_KEPT)];
    for (const struct answer *known = group; known < group + WAYS; known++) {
        if (known->question == question && memo->slots[known->slot] == known->set_hash) {
            log_scan(thread, subject, known->slot, UM_SCANNED);
            return;
        }
    }
    struct um_array_set set = um_scan_begin(thread);
    um_scan_add(&set, arguments);
    uint32_t slot;
    if (log_set(thread, subject, &set, &slot))
        group[any_way(memo)] = (struct answer){question, set.hash, slot};
}
