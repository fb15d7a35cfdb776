#include "analyze/names/stacks.h"

#include "analyze/base/buffer.h"
#include "analyze/base/strings.h"
#include "analyze/model/notes.h"
#include "analyze/model/site.h"
#include "analyze/symbols/source_text.h"

#include <inttypes.h>
#include <stdlib.h>

struct module {
    uint32_t id;
    struct module_identity identity;
    uint64_t bias, start, end;
    uint64_t since, until;
    bool is_noted;
};

void stacks_init(struct stacks *stacks, struct profile *profile, struct symbolizer *symbolizer,
                 struct log_strings *strings, struct passed_limits *passed) {
    *stacks = (struct stacks){
        .profile = profile, .symbolizer = symbolizer, .strings = strings, .passed = passed};
}

static void module_destroy(void *pointer) {
    struct module *const module = pointer;
    module_identity_finish(&module->identity);
    free(module);
}

void stacks_finish(struct stacks *stacks) {
    kept_names_finish(&stacks->kept);
    map_finish_with(&stacks->modules, module_destroy);
    free(stacks->frames.items);
    map_finish(&stacks->frame_positions);
    map_finish(&stacks->instructions);
    map_finish(&stacks->sites);
    interner_finish(&stacks->given);
    free(stacks->given_frames.items);
}

static struct log_frame *frame_of(const struct stacks *stacks, uint32_t log_id) {
    const uint64_t position = map_get(&stacks->frame_positions, log_id).number;
    return position ? &stacks->frames.items[position - 1] : NULL;
}

static struct log_frame *caller_of(const struct stacks *stacks, const struct log_frame *frame) {
    return frame->caller ? &stacks->frames.items[frame->caller - 1] : NULL;
}

bool stacks_define(struct stacks *stacks, const struct um_event *event, struct failure *failure) {
    if (event->type == UM_EVENT_SYMBOL) {
        kept_names_add_symbol(&stacks->kept, event->symbol.module, &event->symbol);
    } else if (event->type == UM_EVENT_SOURCE_FILE) {
        kept_names_add_source(&stacks->kept, &event->source_file);
    } else if (event->type == UM_EVENT_MODULE_GONE) {
        struct module *const module = map_get(&stacks->modules, event->module_gone.id).pointer;
        if (module)
            module->until = event->time;
    } else if (event->type == UM_EVENT_MODULE) {
        const struct um_module *const record = &event->module;
        if (record->id == 0 || map_get(&stacks->modules, record->id).pointer)
            return true;
        struct module *const module = allocate(1, sizeof *module);
        *module = (struct module){.id = record->id,
                                  .identity = module_identity_of(record),
                                  .bias = record->bias,
                                  .start = record->start,
                                  .end = record->end,
                                  .since = event->time,
                                  .until = UINT64_MAX};
        map_put_pointer(&stacks->modules, record->id, module);
    } else if (event->frame.id != 0 && !map_get(&stacks->frame_positions, event->frame.id).number) {
        struct log_frame frame = {
            event->frame,
            .caller = (uint32_t)map_get(&stacks->frame_positions, event->frame.caller).number};
        frame.depth = frame.caller ? caller_of(stacks, &frame)->depth + 1 : 1;
        VECTOR_PUSH(&stacks->frames, frame);
        map_put_number(&stacks->frame_positions, event->frame.id, stacks->frames.count);
        if (frame.depth > STACK_DEPTH_MAX)
            return FAIL(failure, "holds a stack deeper than the limit of %d frames",
                        STACK_DEPTH_MAX);
    }
    return true;
}

static uint32_t add_frame(const struct stacks *stacks, const struct source_frame *source,
                          const struct module *module, const struct um_frame *record) {
    const uint64_t pc = record->pc;
    struct profile *const profile = stacks->profile;
    const bool has_line = source->file && source->line;
    const char *const path = module ? module->identity.path : NULL;
    struct buffer location = {0};
    if (has_line)
        buffer_printf(&location, "%s:%u", source->file, source->line);
    else if (module && module->end != 0)
        buffer_printf(&location, "%s+0x%" PRIx64, file_name_of(path), pc - module->bias);
    else if (source->function && path)
        buffer_printf(&location, "%s:%s", file_name_of(path), source->function);
    else if (source->function)
        buffer_add(&location, source->function);
    else
        buffer_printf(&location, "0x%" PRIx64, pc);
    const struct frame frame = {.function = profile_add_string(profile, source->function),
                                .file = has_line ? profile_add_string(profile, source->file) : 0,
                                .line = has_line ? source->line : 0,
                                .module = profile_add_string(profile, path),
                                .location = profile_add_string(profile, location.data),
                                .inference = record->inference};
    buffer_finish(&location);
    if (record->inference == UM_INFERRED_FROM_DATA_REGION)
        profile_add_note(profile, stacks->process, NOTE_INFERRED_CALLER,
                         "A kernel that a library launched has the line that opens the OpenACC "
                         "data region around it, not the line of the call.",
                         0, NULL, NULL);
    return profile_add(profile, TABLE_FRAMES, &frame, NULL);
}

static void add_source(const struct stacks *stacks, const struct source_frame *source,
                       const struct module *module, uint32_t frame_id) {
    struct profile *const profile = stacks->profile;
    const struct frame frame = *(const struct frame *)profile_key(profile, TABLE_FRAMES, frame_id);
    if (!frame.file)
        return;
    char *const path = source_path_of(source);
    const char *const sha256 = kept_names_digest(&stacks->kept, module ? module->id : 0, path);
    const struct source_file key = {frame.file, source_owner(&frame),
                                    profile_add_string(profile, path),
                                    profile_add_string(profile, sha256)};
    profile_add(profile, TABLE_SOURCES, &key, &(uint64_t){module ? module->identity.file_time : 0});
    free(path);
}

static void push_frame(struct stacks *stacks, struct partial_stack *partial, uint32_t frame,
                       bool is_exact) {
    struct profile *const profile = stacks->profile;
    if (!is_exact && !partial->is_inside_cuda &&
        profile_frame_role(stacks->profile, frame) == FRAME_CUDA) {
        partial->is_inside_cuda = true;
        const struct frame *const caller = stack_frame(profile, partial->stack);
        const struct frame *const stub = profile_key(profile, TABLE_FRAMES, frame);
        if (caller && is_kernel_wrapper(profile_string(profile, caller->function),
                                        profile_string(profile, stub->function)))
            partial->stack = stack_caller(profile, partial->stack);
    }
    if ((is_exact || !partial->is_inside_cuda) && partial->depth++ < STACK_DEPTH_MAX)
        partial->stack =
            profile_add(profile, TABLE_STACKS, &(struct stack){partial->stack, frame}, NULL);
}

static void note_binary(const struct stacks *stacks, struct module *module,
                        enum binary_state state) {
    if (state == BINARY_FOUND || module->is_noted || *module->identity.path != '/' ||
        frame_role_of(NULL, NULL, module->identity.path) != FRAME_USER)
        return;
    module->is_noted = true;
    struct buffer text = {0};
    buffer_printf(&text,
                  "%s %s, so its code is shown as offsets. Give the recorded build with --sysroot "
                  "or --debug-dir.",
                  module->identity.path,
                  state == BINARY_REBUILT ? "has been rebuilt since the run" : "was not found");
    profile_add_note(stacks->profile, stacks->process, NOTE_NO_SYMBOLS, text.data, 0, NULL, NULL);
    buffer_finish(&text);
}

static const char *log_string(const struct stacks *stacks, uint32_t id) {
    return profile_string(stacks->profile, log_strings_profile_id(stacks->strings, id));
}

static uint32_t add_source_frame(const struct stacks *stacks, const struct source_frame *source,
                                 const struct module *module, const struct um_frame *record) {
    const uint32_t frame = add_frame(stacks, source, module, record);
    add_source(stacks, source, module, frame);
    return frame;
}

/* A frame whose names are in the log. These are cached, since a script's line has a record in each
 * call path that goes through it. */
static uint32_t given_frame(struct stacks *stacks, const struct um_frame *record,
                            const struct module *module) {
    const uint64_t key[] = {record->pc, (uint64_t)record->function << 32 | record->file,
                            (uint64_t)record->module << 32 | record->line, record->inference};
    stacks->given.key_size = sizeof key;
    const uint32_t id = interner_add(&stacks->given, key);
    if (id > stacks->given_frames.count) {
        struct source_frame given = {log_string(stacks, record->function),
                                     log_string(stacks, record->file), record->line, NULL};
        /* nsys puts the address in place of a name that it could not find. */
        if (has_prefix(or_empty(given.function), "0x"))
            given.function = NULL;
        const uint32_t frame = add_source_frame(stacks, &given, module, record);
        VECTOR_PUSH(&stacks->given_frames, frame);
    }
    return stacks->given_frames.items[id - 1];
}

static void push_record(struct stacks *stacks, struct partial_stack *partial,
                        const struct um_frame *record, struct module *module) {
    if (partial->is_inside_cuda && !record->is_exact)
        return;
    if (!module || module->end == 0) {
        push_frame(stacks, partial, given_frame(stacks, record, module), record->is_exact);
        return;
    }
    const uint64_t address = frame_address(record, module->bias);
    const struct resolved_address *const resolved =
        symbolizer_improve(stacks->symbolizer, &module->identity, address,
                           kept_names_find(&stacks->kept, module->id, address));
    note_binary(stacks, module, resolved->state);
    for (size_t i = 0; i < resolved->count; i++)
        push_frame(stacks, partial, add_source_frame(stacks, &resolved->frames[i], module, record),
                   record->is_exact);
}

/* Drops the inferred callers of a fault in the user's own code. Its line is known anyway, and
 * callers that only some of its faults have would split that line's figures. */
static void settle_sampled_callers(struct stacks *stacks, struct partial_stack *partial) {
    const struct stack *const top = profile_key(stacks->profile, TABLE_STACKS, partial->stack);
    if (top && profile_frame_role(stacks->profile, top->frame) == FRAME_USER) {
        const struct stack alone = {.frame = top->frame};
        *partial = (struct partial_stack){profile_add(stacks->profile, TABLE_STACKS, &alone, NULL),
                                          .depth = 1};
    } else if (top && top->caller != 0) {
        profile_add_note(stacks->profile, stacks->process, NOTE_INFERRED_CALLER,
                         "Callers marked as inferred come from CPU samples in the same routine "
                         "within 5 ms of a fault, where all of those agree.",
                         0, NULL, NULL);
    }
}

static struct partial_stack resolve(struct stacks *stacks, struct log_frame *frame) {
    if (!frame)
        return (struct partial_stack){0};
    if (!frame->is_resolved) {
        frame->resolved = resolve(stacks, caller_of(stacks, frame));
        push_record(stacks, &frame->resolved, &frame->record,
                    map_get(&stacks->modules, frame->record.module).pointer);
        if (frame->record.is_exact && frame->caller &&
            caller_of(stacks, frame)->record.inference == UM_INFERRED_FROM_SAMPLES)
            settle_sampled_callers(stacks, &frame->resolved);
        frame->is_resolved = true;
    }
    return frame->resolved;
}

uint32_t stacks_resolve(struct stacks *stacks, uint32_t log_stack) {
    return resolve(stacks, frame_of(stacks, log_stack)).stack;
}

/* NULL where two modules could have held the address at that time, since a wrong name is worse than
 * none. */
static struct module *module_at(const struct stacks *stacks, uint64_t pc, uint64_t time,
                                bool *is_final) {
    struct module *found = NULL;
    size_t present = 0;
    size_t ever = 0;
    MAP_EACH (slot, &stacks->modules) {
        struct module *const module = slot->value.pointer;
        if (pc < module->start || pc >= module->end)
            continue;
        ever += time <= module->until;
        if (time >= module->since && time <= module->until) {
            found = module;
            present++;
        }
    }
    *is_final = ever == 0 || (ever == 1 && found && found->until == UINT64_MAX);
    return present == 1 ? found : NULL;
}

uint32_t stacks_resolve_instruction(struct stacks *stacks, uint64_t pc, uint64_t time) {
    struct partial_stack partial = {.stack = (uint32_t)map_get(&stacks->instructions, pc).number};
    if (partial.stack == 0 && pc != 0) {
        bool is_final;
        struct module *const module = module_at(stacks, pc, time, &is_final);
        push_record(stacks, &partial, &(struct um_frame){.pc = pc, .is_exact = true}, module);
        if (is_final)
            map_put_number(&stacks->instructions, pc, partial.stack);
    }
    return partial.stack;
}

uint32_t stacks_from_site(struct stacks *stacks, uint32_t stack) {
    uint32_t site = (uint32_t)map_get(&stacks->sites, stack).number;
    if (site == 0 && stack != 0) {
        site = stack_from_site(stacks->profile, stack);
        map_put_number(&stacks->sites, stack, site);
    }
    return site;
}

const struct frame *stacks_site(struct stacks *stacks, uint32_t log_stack) {
    return stack_frame(stacks->profile,
                       stacks_from_site(stacks, stacks_resolve(stacks, log_stack)));
}

/* With inlining, the frame that enters CUDA can still hold the user's line. */
static const struct log_frame *outside_cuda(const struct stacks *stacks, uint32_t log_stack) {
    const struct log_frame *frame = frame_of(stacks, log_stack);
    while (frame && frame->caller &&
           frame->resolved.stack == caller_of(stacks, frame)->resolved.stack)
        frame = caller_of(stacks, frame);
    return frame;
}

uint32_t stacks_innermost_difference(const struct stacks *stacks, uint32_t a, uint32_t b) {
    const struct log_frame *first = outside_cuda(stacks, a);
    for (const struct log_frame *second = outside_cuda(stacks, b); first && second;
         first = caller_of(stacks, first), second = caller_of(stacks, second)) {
        if (first->record.pc != second->record.pc)
            return first->depth;
    }
    return 0;
}

uint32_t stacks_outer_part(const struct stacks *stacks, uint32_t log_stack, uint32_t depth) {
    const struct log_frame *frame = frame_of(stacks, log_stack);
    while (frame && frame->depth > depth)
        frame = caller_of(stacks, frame);
    return frame ? frame->record.id : 0;
}

void stacks_note_launch(struct stacks *stacks, uint32_t log_stack) {
    for (struct log_frame *frame = frame_of(stacks, log_stack); frame && !frame->is_in_launch;
         frame = caller_of(stacks, frame))
        frame->is_in_launch = true;
}

uint32_t stacks_shared_with_launch(const struct stacks *stacks, uint32_t log_stack) {
    const struct log_frame *frame = frame_of(stacks, log_stack);
    while (frame && !frame->is_in_launch)
        frame = caller_of(stacks, frame);
    return frame ? frame->resolved.stack : 0;
}

uint64_t stacks_innermost_pc(const struct stacks *stacks, uint32_t log_stack) {
    const struct log_frame *const frame = frame_of(stacks, log_stack);
    return frame ? frame->record.pc : 0;
}
