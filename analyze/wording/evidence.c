#include "analyze/wording/evidence.h"

#include "analyze/base/strings.h"
#include "analyze/base/units.h"
#include "analyze/model/site.h"
#include "analyze/wording/gains.h"
#include "analyze/wording/headline.h"
#include "analyze/wording/placement.h"
#include "analyze/wording/sizes.h"

#include <stdlib.h>

enum { NAMES_SHOWN = 3, RANKS_SHOWN = 8, GPUS_SHOWN = 8 };

static const char *deed_for(pattern seen, pattern reads, pattern writes) {
    if (seen & writes)
        return seen & reads ? "reads and writes" : "writes";
    return seen & reads ? "reads" : "faults on";
}

/* A fault gives only its page, so on a shared one the code may have wanted another array. */
static const char *deed_of(const struct subject *subject, pattern reads, pattern writes) {
    if (subject->claim->situation.trouble == TROUBLE_FALSE_SHARING ||
        subject_sum(subject, LEG(POOL_MATE)).count > 0)
        return "faults on or beside";
    return deed_for(subject->claim->situation.pattern, reads, writes);
}

static void add_caller_remark(struct evidence *evidence, const struct subject *subject) {
    const struct profile *const profile = subject->narrator->profile;
    const struct code host = main_code(profile, &subject->rows, LEG(TO_HOST));
    const struct stack *const stack = profile_key(profile, TABLE_STACKS, host.stack);
    const struct frame *const caller = stack ? stack_frame(profile, stack->caller) : NULL;
    const bool is_sampled = caller && caller->inference == UM_INFERRED_FROM_SAMPLES;
    /* Samples may agree only on callers inside the library, which the place leaves out. */
    const bool lacks_caller =
        !caller || (is_sampled && stack_from_site(profile, host.stack) == host.stack);
    struct buffer *const out = &evidence->remarks;
    if (subject_has(subject, HOST_IS_MPI))
        add_sentence(out, "So%s it is MPI that touches %s on the host.",
                     is_sampled ? ", as inferred from CPU samples," : "", it_or_them(subject));
    else if (subject_has(subject, HOST_MAY_BE_MPI))
        add_sentence(out, "%sum-record --fault-stacks shows the call.",
                     is_plural(subject) ? "" : "That copy is likely MPI's. ");
    else if (stack && lacks_caller && profile_frame_role(profile, stack->frame) != FRAME_USER &&
             !(subject->narrator->run->features & UM_FEATURE_FAULT_STACKS))
        add_sentence(out, "um-record --fault-stacks shows who called that.");
}

static void add_host_and_gpu(struct evidence *evidence, const struct subject *subject) {
    const bool is_first_use = is_cold(subject->claim->situation.trouble);
    add_code_clue(evidence, subject, "Host", "The host",
                  is_first_use ? "fetches" : deed_of(subject, HOST_READS, HOST_WRITES),
                  LEG(TO_HOST));
    add_caller_remark(evidence, subject);
    const char *const deed = subject_has(subject, BY_COUNTERS) ? "has access counters fetch"
                             : is_first_use                    ? "fetches"
                                            : deed_of(subject, GPU_READS, GPU_WRITES);
    add_code_clue(evidence, subject, "GPU", "The GPU", deed,
                  subject_sum(subject, LEG(TO_GPU)).count ? LEG(TO_GPU)
                                                          : LEG(THRASH_FLAG) | LEG(THROTTLE));
}

static bool are_writes_inferred(const struct subject *subject) {
    return subject_has(subject, SEVERAL_GPUS_WRITE) &&
           subject_sum(subject, LEG(GPU_WRITE)).count == 0;
}

static const char *deed_on(const struct subject *subject, uint32_t device) {
    if (are_writes_inferred(subject))
        return "updates";
    pattern seen = 0;
    for (size_t i = 0; i < subject->rows.all.count; i++) {
        const struct traffic_key *const key =
            traffic_key_at(subject->narrator->profile, subject->rows.all.items[i]);
        seen |= pattern_if(key->code.device == device,
                           pattern_if(key->leg == LEG_GPU_READ, GPU_READS) |
                               pattern_if(key->leg == LEG_GPU_WRITE, GPU_WRITES));
    }
    return deed_for(seen, GPU_READS, GPU_WRITES);
}

static void add_each_gpu(struct evidence *evidence, const struct subject *subject) {
    const bool is_sent = subject_has(subject, BY_PREFETCH);
    const struct spots spots = spots_of(subject->narrator->profile, &subject->rows,
                                        is_sent ? LEG(PREFETCH) : LEG(TO_GPU), true);
    struct map told = {0};
    for (size_t i = 0; i < spots.all.count && told.count < GPUS_SHOWN; i++) {
        const struct code *const code = &spots.all.items[i].code;
        if (!code->device || map_exchange(&told, code->device, 1))
            continue;
        struct buffer *const text = add_clue(evidence, NULL, "GPU ");
        buffer_add_number(&evidence->clues.items[evidence->clues.count - 1].actor,
                          subject->narrator->run->device_numbers[code->device]);
        buffer_printf(text, "%s %s", is_sent ? "is sent" : deed_on(subject, code->device),
                      it_or_them(subject));
        add_place(subject->narrator, text, code);
    }
    if (subject_has(subject, IS_COMMON))
        add_sentence(&evidence->remarks, "The GPUs %s the same pages, so no split would help.",
                     subject_has(subject, SEVERAL_GPUS_WRITE) ? "write" : "use");
    if (are_writes_inferred(subject))
        add_sentence(
            &evidence->remarks,
            "An update faults as a read, so the writes are inferred: nothing had filled %s before.",
            it_or_them(subject));
    map_finish(&told);
    free(spots.all.items);
}

static void add_only_reads(struct evidence *evidence, const struct subject *subject) {
    if (subject_has(subject, GPU_READS) &&
        !subject_has(subject, HOST_WRITES | GPU_WRITES | UNKNOWN_ACCESS) &&
        (subject_has(subject, HOST_READS) ||
         subject->claim->situation.trouble == TROUBLE_GPU_BOUNCE))
        add_sentence(&evidence->remarks,
                     subject_has(subject, IS_COMMON)
                         ? "Faults show only reads, but the GPUs may all write %s too: the write "
                           "of a += leaves no record."
                         : "All sides only read %s, as far as faults show: a write after a read "
                           "leaves no record.",
                     it_or_them(subject));
}

static void add_calls(struct evidence *evidence, const struct subject *subject) {
    const struct tally calls = subject_sum(subject, LEG(CALL));
    const bool is_copy = subject->claim->situation.trouble == TROUBLE_PAGEABLE_COPY;
    add_code_clue(evidence, subject, "Code", "The program",
                  !is_copy                           ? "prefetches"
                  : subject_has(subject, HOST_READS) ? "copies to pageable memory from"
                                                     : "copies from pageable memory into",
                  LEG(CALL));
    add_sentence(&evidence->remarks, "%s %s %s, and took %s%s.", grouped_text(calls.count).text,
                 is_copy ? "copies moved" : "calls moved",
                 is_copy ? bytes_text(calls.bytes).text : "nothing",
                 duration_text(calls.stall_ns).text, over_processes(subject));
}

static void add_site(struct evidence *evidence, const struct subject *subject) {
    const struct narrator *const narrator = subject->narrator;
    const struct allocation *const array =
        profile_key(narrator->profile, TABLE_ALLOCATIONS, subject->arrays.items[0]);
    const struct tally freed = subject_sum(subject, LEG(ALLOCATION));
    if (freed.count == 0) {
        add_sentence(&evidence->remarks,
                     "Pages went to the GPU again without having come back, each time "
                     "after a free and a new managed allocation.");
        return;
    }
    struct buffer *const text = add_clue(evidence, "Code", "The program");
    buffer_printf(text, "allocates %s", bytes_text(freed.bytes).text);
    if (narrator->run->active_processes > 1)
        buffer_printf(text, " in %s calls on all ranks together", grouped_text(freed.count).text);
    for (size_t i = 0; i < 2 && (i ? array->caller : array->site); i++) {
        buffer_add(text, i ? ", called from " : ", at ");
        add_name(narrator, text,
                 file_name_of(profile_string(narrator->profile, i ? array->caller : array->site)));
    }
    if (subject_sum(subject, COSTLY).count == 0)
        add_sentence(&evidence->remarks,
                     "Each allocation needs new pages, and each free waits for the GPU.");
}

static void add_sharing(struct evidence *evidence, const struct subject *subject) {
    const struct gpu_sharing *const sharing = &subject->narrator->findings->sharing;
    struct buffer *const out = &evidence->remarks;
    add_sentence(out, "GPU %u is used by ranks",
                 subject->narrator->run->device_numbers[sharing->example]);
    for (size_t i = 0; i < MIN(sharing->ranks.count, RANKS_SHOWN); i++)
        buffer_printf(out, "%s %u", i ? "," : "", sharing->ranks.items[i]);
    buffer_add(out, sharing->ranks.count > RANKS_SHOWN ? ", ...." : ".");
    if (sharing->devices.count > 1)
        add_sentence(out, "%zu GPUs are shared.", sharing->devices.count);
    if (subject->narrator->findings->platform->room.peaks.room_bytes > 0 ||
        subject->arrays.count > 0)
        add_sentence(out, "Ranks compete for its memory.");
    else
        add_sentence(out, "No eviction was recorded, but a larger problem would cause some.");
    if (!sharing->has_gpu_for_each_rank)
        add_sentence(out, "The ranks on a node outnumber the GPUs that they can see.");
}

static void add_throttling(struct evidence *evidence, const struct subject *subject) {
    const struct tally flags = subject_sum(subject, LEG(THRASH_FLAG)),
                       throttles = subject_sum(subject, LEG(THROTTLE));
    if (flags.count + throttles.count == 0 ||
        (is_plural(subject) && subject->narrator->name_width > 0))
        return;
    add_sentence(&evidence->remarks, "The driver ");
    if (flags.count > 0)
        buffer_printf(&evidence->remarks, "flagged thrashing %s%s", times_text(flags.count).text,
                      throttles.count ? ", and " : "");
    if (throttles.count > 0)
        buffer_printf(&evidence->remarks, "made a processor wait for %s",
                      duration_text(throttles.stall_ns).text);
    buffer_printf(&evidence->remarks, "%s.", over_processes(subject));
}

static void add_unused(struct evidence *evidence, const struct subject *subject) {
    add_code_clue(evidence, subject, "Code", "The program", "prefetches",
                  LEG(PREFETCH_TO_GPU_CALL));
    add_code_clue(evidence, subject, "Code", "The program", "prefers the GPU for",
                  LEG(ADVICE_CALL));
    add_sentence(&evidence->remarks, "A kernel's use after a prefetch leaves no record.");
}

static void add_causes(struct evidence *evidence, const struct subject *subject) {
    const struct narrator *const narrator = subject->narrator;
    const struct room *const room = &narrator->findings->platform->room;
    switch (subject->claim->situation.trouble) {
    case TROUBLE_SHARED_GPU:
        add_sharing(evidence, subject);
        break;
    case TROUBLE_HOST_ONLY:
        add_code_clue(evidence, subject, "Host", "The host", "takes the driver's faults on",
                      LEG(FAULT));
        add_sentence(&evidence->remarks, narrator->run->kernels == 0
                                             ? "No kernel ran."
                                             : "The log would show a kernel's use.");
        break;
    case TROUBLE_HARMFUL_ADVICE:
        add_code_clue(evidence, subject, "Code", "The program", "writes", LEG(FAULT));
        add_code_clue(evidence, subject, "Copy", "The other side", "must fetch",
                      LEG(TO_GPU) | LEG(TO_HOST));
        break;
    case TROUBLE_WASTED_PREFETCH:
        add_code_clue(evidence, subject, "Code", "The program", "prefetches", LEG(PREFETCH));
        add_code_clue(evidence, subject, "Host", "The host", "fetches", LEG(TO_HOST));
        add_code_clue(evidence, subject, "GPU", "The GPU", "evicts", LEG(EVICTION));
        if (subject_has(subject, BY_EVICTION))
            add_capacity(narrator, &evidence->remarks, room->peaks.evicted_bytes);
        break;
    case TROUBLE_EVICTION:
        add_evictions(evidence, subject);
        add_manner(evidence, subject);
        add_capacity(narrator, &evidence->remarks, room->peaks.excess_bytes);
        break;
    case TROUBLE_GPU_BOUNCE:
        if (subject_has(subject, IS_STAGED))
            add_sentence(&evidence->remarks,
                         "The GPUs have no peer access, so each move goes by way of the host.");
        add_throttling(evidence, subject);
        add_each_gpu(evidence, subject);
        add_only_reads(evidence, subject);
        break;
    case TROUBLE_OVERWRITTEN_FILL:
        add_code_clue(evidence, subject, "GPU", "The GPU", "fills", LEG(FAULT));
        add_code_clue(evidence, subject, "Host", "The host", "then writes", LEG(TO_HOST));
        break;
    case TROUBLE_IDLE_PREFETCH:
    case TROUBLE_PAGEABLE_COPY:
        add_calls(evidence, subject);
        break;
    case TROUBLE_CHURN:
        add_site(evidence, subject);
        add_code_clue(evidence, subject, "Host", "The host", "fetches", LEG(TO_HOST));
        add_code_clue(evidence, subject, "GPU", "The GPU", "must fault on",
                      LEG(TO_GPU) | (subject_has(subject, NO_GPU_USE) ? 0 : LEG(FAULT)));
        break;
    case TROUBLE_FIRST_TOUCH:
        add_code_clue(evidence, subject, "GPU", "The GPU", "first touches", LEG(FAULT));
        add_manner(evidence, subject);
        add_misfit(evidence, subject);
        break;
    case TROUBLE_DEMAND:
        add_host_and_gpu(evidence, subject);
        add_manner(evidence, subject);
        if (subject_has(subject, MAY_BE_UNUSED))
            add_unused(evidence, subject);
        add_misfit(evidence, subject);
        break;
    case TROUBLE_REMOTE:
        if (subject_sum(subject, LEG(IN_PLACE)).count > 0)
            add_use_in_place(evidence, subject);
        else
            add_samples(evidence, subject);
        break;
    default:
        add_host_and_gpu(evidence, subject);
        if (is_bouncing(subject->claim->situation.trouble))
            add_only_reads(evidence, subject);
        add_throttling(evidence, subject);
    }
}

static void add_amount(struct evidence *evidence, const struct subject *subject) {
    const struct narrator *const narrator = subject->narrator;
    const uint64_t moved = subject->claim->bytes;
    const uint64_t created = subject_sum(subject, LEG(FAULT)).bytes;
    const uint64_t held = subject->claim->situation.trouble == TROUBLE_HOST_ONLY
                              ? subject_sum(subject, LEG(EXTENT)).bytes
                              : 0;
    if (moved + created + held == 0 && !is_plural(subject))
        return;
    struct buffer *const text = moved     ? add_clue(evidence, "Moves", "That moves")
                                : created ? add_clue(evidence, "Makes", "That makes")
                                : held    ? add_clue(evidence, "Size", "That is")
                                          : add_clue(evidence, "Names", "They are");
    if (moved + created + held > 0)
        buffer_printf(text, "%s%s%s%s", !moved && created ? "pages for up to " : "",
                      bytes_text(moved ? moved : created + held).text, over_processes(subject),
                      is_plural(subject) ? ": " : "");
    const size_t count = is_plural(subject) ? subject->arrays.count : 0;
    const size_t listed = listed_count(narrator, count, NAMES_SHOWN);
    for (size_t i = 0; i < listed; i++) {
        buffer_add(text, separator_before(i, count));
        add_array_name(narrator, text, subject->arrays.items[i]);
    }
    if (listed < count)
        buffer_printf(text, " and %s more", grouped_text(count - listed).text);
    if (subject->dragged_arrays > 0)
        buffer_printf(text, ", with %s adjacent %s", grouped_text(subject->dragged_arrays).text,
                      subject->dragged_arrays > 1 ? "arrays" : "array");
}

static void add_extent(struct evidence *evidence, const struct subject *subject) {
    const struct finding *const finding = subject->members.items[0];
    const struct portion part = whole_part_of(finding);
    struct buffer *const out = &evidence->remarks;
    if (subject->members.count == 1 && part.count > 0) {
        add_sentence(out, looks_like_pool(subject->narrator->index, finding->allocation)
                              ? "It looks like a pool, and this is only about "
                              : "This is only about ");
        if (subject_has(subject, IS_SCATTERED))
            buffer_add(out, "scattered pages within ");
        add_offsets(out, &part);
        buffer_add(out, ".");
    }
    if (is_plural(subject) || !finding->pool || subject_sum(subject, LEG(POOL_MATE)).count == 0)
        return;
    add_sentence(out, "Its pages also hold other pieces of its pool: ");
    add_partners(subject, out, LEG(POOL_MATE), "others of its name");
    buffer_add(out, ". If the two sides use different pieces, take those from different pools.");
}

void evidence_init(struct evidence *evidence, const struct subject *subject) {
    *evidence = (struct evidence){0};
    if (subject_has(subject, IS_FLOODED) && subject->claim->situation.trouble != TROUBLE_SHARED_GPU)
        add_flood(evidence, subject);
    else
        add_causes(evidence, subject);
    if (subject->arrays.count == 0)
        return;
    add_amount(evidence, subject);
    add_extent(evidence, subject);
    if (subject->claim->recurrence.is_known)
        buffer_add_recurrence(add_clue(evidence, "When", "It happens"), subject->narrator->run,
                              subject->claim);
}

void evidence_finish(struct evidence *evidence) {
    for (size_t i = 0; i < evidence->clues.count; i++) {
        buffer_finish(&evidence->clues.items[i].actor);
        buffer_finish(&evidence->clues.items[i].text);
    }
    free(evidence->clues.items);
    buffer_finish(&evidence->remarks);
}
