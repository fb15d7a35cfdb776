/* Names and places in the sentences of findings. */
#include "analyze/findings/diagnosis.h"

#include "analyze/base/strings.h"
#include "analyze/model/site.h"
#include "analyze/symbols/shorten.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { PARTNERS_SHOWN = 3 };

void add_name(const struct diagnosis *diagnosis, struct buffer *out, const char *name) {
    if (diagnosis->name_width > 0)
        buffer_add_short(out, name, diagnosis->name_width);
    else
        buffer_add(out, name);
}

void add_partner_name(const struct diagnosis *diagnosis, struct buffer *out, uint32_t name) {
    const char *const text = profile_string(diagnosis->profile, name);
    add_name(diagnosis, out,
             map_get(&diagnosis->line_names, name).number ? file_name_of(text) : text);
}

void add_sentence(struct buffer *out, const char *format, ...) {
    char *sentence;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&sentence, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    buffer_start_sentence(out);
    buffer_add(out, sentence);
    free(sentence);
}

static void add_detail(const struct diagnosis *diagnosis, struct buffer *details, const char *label,
                       const char *name) {
    buffer_printf(details, "%s%s", details->size > 0 ? ", " : "", label);
    add_name(diagnosis, details, name);
}

void add_place_of(const struct diagnosis *diagnosis, struct buffer *out,
                  const struct fact_key *key) {
    const struct profile *const profile = diagnosis->profile;
    const uint32_t site = stack_from_site(profile, key->stack);
    const struct frame *const frame = stack_frame(profile, site);
    struct buffer code = {0};
    struct buffer details = {0};
    if (key->kernel) {
        add_name(diagnosis, &code, profile_string(profile, key->kernel));
    } else if (frame) {
        const struct frame *const callee =
            site != key->stack ? stack_frame(profile, stack_from_callee(profile, key->stack, site))
                               : NULL;
        /* Below a script, a bare address is only the interpreter's glue. */
        if (callee && (callee->function || frame->module)) {
            add_name(diagnosis, &code, frame_name(profile, callee));
            buffer_add(&code, " <- ");
        }
        buffer_add(&code, frame->function ? "" : "the code at ");
        add_name(diagnosis, &code, frame_name(profile, frame));
    }
    if (frame && frame->inference == UM_INFERRED_FROM_SAMPLES)
        buffer_add(&details, "caller inferred");
    if (frame && frame->inference == UM_INFERRED_FROM_DATA_REGION)
        add_detail(diagnosis, &details,
                   key->kernel ? "launched inside the data region at "
                               : "inside the data region at ",
                   file_name_of(or_empty(profile_string(profile, frame->location))));
    else if (frame && frame->line)
        add_detail(diagnosis, &details, key->kernel ? "launched at " : "",
                   file_name_of(profile_string(profile, frame->location)));
    else if (frame && frame->function && frame->module && !key->kernel)
        add_detail(diagnosis, &details, "", file_name_of(profile_string(profile, frame->module)));
    if (key->region) {
        struct buffer path = {0};
        buffer_add_region_path(&path, profile, key->region, "/");
        add_detail(diagnosis, code.size > 0 ? &details : &code, "region ", path.data);
        buffer_finish(&path);
    }
    if (code.size > 0)
        buffer_printf(out, " in %s", code.data);
    if (details.size > 0)
        buffer_printf(out, " (%s)", details.data);
    buffer_finish(&code);
    buffer_finish(&details);
}

void add_place(const struct diagnosis *diagnosis, struct buffer *out, enum fact fact) {
    const struct fact_key *const key = facts_heaviest(diagnosis->facts, fact);
    if (key)
        add_place_of(diagnosis, out, key);
}

void add_main_place(const struct diagnosis *diagnosis, struct buffer *out, enum fact fact,
                    uint64_t bytes) {
    const struct fact_key *const key = facts_heaviest(diagnosis->facts, fact);
    if (!key || !(key->kernel || key->stack || key->region))
        return;
    uint64_t there = 0;
    const struct facts range = facts_only(diagnosis->facts, fact);
    for (size_t i = 0; i < range.count; i++) {
        const struct fact_key *const other = facts_key(range, i);
        if (other->kernel == key->kernel && other->stack == key->stack &&
            other->region == key->region)
            there += facts_tally(range, i).bytes;
    }
    if (there < bytes - bytes / 10)
        buffer_printf(out, ", %s of it", bytes_text(there).text);
    add_place_of(diagnosis, out, key);
}

struct partner {
    uint32_t name;
    uint64_t bytes;
};

static int compare_partners(const void *left, const void *right, void *profile) {
    const struct partner *const a = left;
    const struct partner *const b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes)
                                : profile_compare(profile, TABLE_STRINGS, a->name, b->name);
}

bool add_partners(const struct diagnosis *diagnosis, struct buffer *out, enum fact fact,
                  const char *lead, const char *self) {
    const struct facts facts = facts_only(diagnosis->facts, fact);
    const struct allocation *const own =
        profile_key(diagnosis->profile, TABLE_ALLOCATIONS, diagnosis->allocation);
    struct map sums = {0};
    for (size_t i = 0; i < facts.count; i++) {
        const uint32_t name = facts_key(facts, i)->partner;
        map_put_number(&sums, name, map_get(&sums, name).number + facts_tally(facts, i).bytes);
    }
    VECTOR(struct partner) partners = {0};
    MAP_EACH (slot, &sums) {
        VECTOR_PUSH(&partners, (struct partner){(uint32_t)slot->key, slot->value.number});
    }
    VECTOR_SORT(&partners, compare_partners, diagnosis->profile);
    for (size_t i = 0; i < MIN(partners.count, PARTNERS_SHOWN); i++) {
        const uint32_t name = partners.items[i].name;
        buffer_add(out, i == 0 ? lead : ", ");
        if (name == own->name || !name)
            buffer_add(out, self);
        else
            add_partner_name(diagnosis, out, name);
        buffer_printf(out, " (%s)", bytes_text(partners.items[i].bytes).text);
    }
    buffer_add(out, partners.count > 0 ? "." : "");
    free(partners.items);
    map_finish(&sums);
    return partners.count > 0;
}

/* A fault gives only its page, so the code may have wanted another allocation there. */
static bool moves_with_others(const struct diagnosis *diagnosis) {
    const bool is_piece = diagnosis->family != diagnosis->allocation;
    const uint64_t shared = sum_of(diagnosis, FACT_SHARED_RETURN).bytes +
                            (is_piece ? sum_of(diagnosis, FACT_SHARES_POOL_PAGE_WITH).bytes : 0);
    return (shared > 0 && 2 * shared >= sum_of(diagnosis, FACT_RETURN).bytes) ||
           bounces_with_its_page(diagnosis->facts);
}

static const char *verb_for(const struct diagnosis *diagnosis, enum fact reads, enum fact writes) {
    if (has_fact(diagnosis, writes))
        return has_fact(diagnosis, reads) ? "reads and writes" : "writes";
    return has_fact(diagnosis, reads) ? "reads" : "faults on";
}

void add_stack_hint(const struct diagnosis *diagnosis, struct buffer *out, enum fact on_host) {
    const struct fact_key *const key = facts_heaviest(diagnosis->facts, on_host);
    const struct stack *const stack =
        key ? profile_key(diagnosis->profile, TABLE_STACKS, key->stack) : NULL;
    const enum answer is_mpi = host_is_mpi(diagnosis);
    const struct frame *const caller =
        stack ? stack_frame(diagnosis->profile, stack->caller) : NULL;
    const bool is_sampled = caller && caller->inference == UM_INFERRED_FROM_SAMPLES;
    /* Samples may agree only on callers inside the library, which the sentence leaves out. */
    const bool lacks_caller =
        !caller || (is_sampled && stack_from_site(diagnosis->profile, key->stack) == key->stack);
    if (is_mpi == ANSWER_YES && is_sampled)
        add_sentence(out,
                     "So, as inferred from CPU samples, it is MPI that touches it on the host.");
    else if (is_mpi == ANSWER_YES)
        add_sentence(out, "So it is MPI that touches it on the host.");
    else if (is_mpi == ANSWER_MAYBE)
        add_sentence(
            out, "That copy is likely MPI's. To confirm it and see the call, record with um-record "
                 "--fault-stacks.");
    else if (stack && lacks_caller &&
             profile_frame_role(diagnosis->profile, stack->frame) != FRAME_USER &&
             !(diagnosis->run->features & UM_FEATURE_FAULT_STACKS))
        add_sentence(out, "um-record --fault-stacks shows who called that.");
}

void add_both_sides(const struct diagnosis *diagnosis, struct buffer *out, enum fact on_gpu,
                    enum fact on_host) {
    const bool is_shared = moves_with_others(diagnosis);
    if (is_shared)
        add_sentence(out, "The GPU faults on its page");
    else
        add_sentence(out, "The GPU %s it", verb_for(diagnosis, FACT_GPU_READ, FACT_GPU_WRITE));
    add_place(diagnosis, out, on_gpu);
    if (has_fact(diagnosis, on_host)) {
        if (is_shared)
            buffer_add(out, "; the host faults on that page");
        else
            buffer_printf(out, "; the host %s it",
                          verb_for(diagnosis, FACT_HOST_READ, FACT_HOST_WRITE));
        add_place(diagnosis, out, on_host);
    }
    buffer_add(out, ".");
    add_stack_hint(diagnosis, out, on_host);
}
