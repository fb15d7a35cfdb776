#include "analyze/attribute/fault_callers.h"

#include "analyze/input/log/log_reader.h"
#include "analyze/model/notes.h"
#include "analyze/model/site.h"

#include <stdlib.h>

enum { SAMPLED_PAGES_MAX = 1 << 20 };

static int compare_pages(const void *left, const void *right, void *context) {
    (void)context;
    const struct sampled_page *const a = left;
    const struct sampled_page *const b = right;
    return a->pc != b->pc ? COMPARE(a->pc, b->pc) : COMPARE(a->page, b->page);
}

static void add_sample(struct catalog *catalog, struct interner *seen,
                       const struct um_event *event) {
    struct stacks *const stacks = &catalog->stacks;
    const uint64_t pc = stacks_innermost_pc(stacks, event->fault_sample.stack);
    const uint32_t instruction = stacks_resolve_instruction(stacks, pc, event->time);
    if (stack_is_users(catalog->profile, stacks_from_site(stacks, instruction)))
        return;
    const uint64_t page_size = catalog->process_values.page_size;
    const struct sampled_page page = {(uint32_t)pc,
                                      stacks_resolve(stacks, event->fault_sample.stack),
                                      event->fault_sample.address / page_size * page_size};
    /* A stack that could not be unwound says nothing for or against any caller. */
    if (page.stack != instruction)
        interner_add(seen, &page);
}

void fault_callers_init(struct fault_callers *callers, struct catalog *catalog, int file) {
    *callers = (struct fault_callers){.catalog = catalog};
    struct failure failure;
    const bool has_all = catalog->process_values.features & UM_FEATURE_FAULT_STACKS;
    struct log_reader *const reader = has_all ? NULL : log_reader_create(file, &failure);
    if (!reader)
        return;
    struct interner seen = {.key_size = sizeof(struct sampled_page)};
    const struct um_event *events;
    for (size_t count; interner_count(&seen) <= SAMPLED_PAGES_MAX &&
                       (count = log_reader_read(reader, UM_STREAM_SAMPLES, &events));) {
        for (size_t i = 0; i < count; i++) {
            if (events[i].type != UM_EVENT_FAULT_SAMPLE)
                continue;
            callers->is_sampling_partial = true;
            add_sample(catalog, &seen, &events[i]);
        }
    }
    log_reader_destroy(reader);
    /* If there were too many samples to read them all, a second caller could be among the rest, so
     * none are used. */
    const uint32_t usable = interner_count(&seen) <= SAMPLED_PAGES_MAX ? interner_count(&seen) : 0;
    for (uint32_t id = 1; id <= usable; id++)
        VECTOR_PUSH(&callers->pages, *(const struct sampled_page *)interner_key(&seen, id));
    interner_finish(&seen);
    VECTOR_SORT(&callers->pages, compare_pages, NULL);
}

void fault_callers_finish(struct fault_callers *callers) {
    free(callers->pages.items);
    map_finish(&callers->agreements);
}

struct span {
    size_t first, end;
};

static size_t first_from(const struct fault_callers *callers, uint64_t pc, uint64_t page) {
    const struct sampled_page wanted = {.pc = (uint32_t)pc, .page = page};
    size_t low = 0;
    for (size_t high = callers->pages.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (compare_pages(&callers->pages.items[middle], &wanted, NULL) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t frame_of(const struct profile *profile, uint32_t stack) {
    return stack ? ((const struct stack *)profile_key(profile, TABLE_STACKS, stack))->frame : 0;
}

/* The stack from the user's innermost frame outwards, or 0. */
static uint32_t users_part(struct catalog *catalog, uint32_t stack) {
    const uint32_t site = stacks_from_site(&catalog->stacks, stack);
    return stack_is_users(catalog->profile, site) ? site : 0;
}

/* Frames from the innermost outwards. Those of the user's part come from `site` on. */
struct chain {
    uint32_t frames[STACK_DEPTH_MAX];
    size_t site, count;
};

static void chain_init(struct chain *chain, struct catalog *catalog, uint32_t stack) {
    const uint32_t site = users_part(catalog, stack);
    chain->site = chain->count = 0;
    for (; stack != site; stack = stack_caller(catalog->profile, stack))
        chain->frames[chain->site++] = frame_of(catalog->profile, stack);
    for (chain->count = chain->site; stack != 0; stack = stack_caller(catalog->profile, stack))
        chain->frames[chain->count++] = frame_of(catalog->profile, stack);
}

static bool has_library_frame(const struct chain *chain, uint32_t frame) {
    size_t i = 0;
    while (i < chain->site && chain->frames[i] != frame)
        i++;
    return i < chain->site;
}

/* One MPI call reaches a copy by many ways, so library frames need only be in both chains. The
 * user's frames count up to the first that differs. */
static void chain_intersect(struct chain *chain, const struct chain *other) {
    size_t kept = 0;
    for (size_t i = 0; i < chain->site; i++) {
        if (has_library_frame(other, chain->frames[i]))
            chain->frames[kept++] = chain->frames[i];
    }
    const size_t site = kept;
    for (size_t i = chain->site, k = other->site;
         i < chain->count && k < other->count && chain->frames[i] == other->frames[k]; i++, k++)
        chain->frames[kept++] = chain->frames[i];
    chain->site = site;
    chain->count = kept;
}

static uint32_t mark_as_inferred(struct profile *profile, const struct chain *chain,
                                 uint32_t instruction) {
    size_t own = 0;
    for (; instruction != 0; instruction = stack_caller(profile, instruction))
        own++;
    uint32_t stack = 0;
    for (size_t i = chain->count; i-- > 0;) {
        struct frame frame =
            *(const struct frame *)profile_key(profile, TABLE_FRAMES, chain->frames[i]);
        frame.inference = i < own ? UM_NOT_INFERRED : UM_INFERRED_FROM_SAMPLES;
        const struct stack node = {stack, profile_add(profile, TABLE_FRAMES, &frame, NULL)};
        stack = profile_add(profile, TABLE_STACKS, &node, NULL);
    }
    return chain->count > own ? stack : 0;
}

struct agreement {
    uint32_t stack;      /* 0 where the samples share no caller */
    bool has_mixed_page; /* two of the user's lines have faulted on one page */
};

static struct agreement find_agreement(struct catalog *catalog, const struct sampled_page *pages,
                                       size_t count, uint32_t instruction) {
    struct chain agreed, other;
    chain_init(&agreed, catalog, pages[0].stack);
    bool has_mixed_page = false;
    for (size_t i = 1; i < count; i++) {
        if (pages[i].stack == pages[i - 1].stack)
            continue;
        chain_init(&other, catalog, pages[i].stack);
        chain_intersect(&agreed, &other);
        has_mixed_page |= pages[i].page == pages[i - 1].page &&
                          frame_of(catalog->profile, users_part(catalog, pages[i].stack)) !=
                              frame_of(catalog->profile, users_part(catalog, pages[i - 1].stack));
    }
    return (struct agreement){mark_as_inferred(catalog->profile, &agreed, instruction),
                              has_mixed_page};
}

static struct agreement agreement_of(struct fault_callers *callers, struct span span,
                                     uint32_t instruction) {
    const uint64_t key = (uint64_t)span.first << 32 | span.end;
    uint64_t packed = map_get(&callers->agreements, key).number;
    if (packed == 0) {
        const struct agreement found =
            find_agreement(callers->catalog, callers->pages.items + span.first,
                           span.end - span.first, instruction);
        packed = (uint64_t)found.stack << 2 | (uint64_t)found.has_mixed_page << 1 | 1;
        map_put_number(&callers->agreements, key, packed);
    }
    return (struct agreement){(uint32_t)(packed >> 2), packed & 2};
}

/* Whether the samples are enough to infer this fault's callers. Sampling is off during a flood of
 * faults, and floods come at the same point of every step, so a caller that runs only there is
 * never sampled. In a flood, callers are inferred only for a fault that continues a sweep which
 * was sampled. */
static bool is_supported(const struct unsampled_fault *fault, struct span all, struct span page) {
    const bool is_among_samples =
        page.first < page.end || (all.first < page.first && page.end < all.end);
    return fault->is_in_sweep || (is_among_samples && !fault->is_in_flood);
}

uint32_t fault_callers_infer(struct fault_callers *callers, const struct unsampled_fault *fault) {
    const struct span all = {first_from(callers, fault->pc, fault->first_page),
                             first_from(callers, fault->pc, fault->end)};
    const struct span page = {first_from(callers, fault->pc, fault->page),
                              first_from(callers, fault->pc, fault->page + 1)};
    if (all.first >= all.end || !is_supported(fault, all, page))
        return fault->instruction;
    struct agreement agreement = agreement_of(callers, all, fault->instruction);
    /* Callers that keep to their own pages, as those of two halos do, are told apart by them. In a
     * flood, another caller may share the page unseen. */
    if (page.first < page.end && !agreement.has_mixed_page && !fault->is_in_flood)
        agreement = agreement_of(callers, page, fault->instruction);
    if (agreement.stack == 0)
        return fault->instruction;
    if (!callers->is_noted)
        catalog_note(callers->catalog, NOTE_INFERRED_CALLER,
                     "Callers marked as inferred come from other faults of the same instruction in "
                     "the same array, where all that were sampled agree.",
                     0, NULL);
    callers->is_noted = true;
    return agreement.stack;
}
