#include "analyze/namer/outline.h"

#include "analyze/input/log/log_reader.h"
#include "analyze/symbols/frame_role.h"

#include <stdlib.h>

struct reading {
    struct outline *outline;
    struct job_names *job;
    struct map module_slots; /* by id: the index plus 1 */
    struct map cuda_frames;  /* those in CUDA's libraries, and all that they call */
    struct map instructions;
};

static void read_definitions(int file, void (*take)(void *context, const struct um_event *event),
                             void *context) {
    struct failure failure;
    struct log_reader *const reader = log_reader_create(file, &failure);
    const struct um_event *events;
    for (size_t count; reader && (count = log_reader_read(reader, UM_STREAM_META, &events));) {
        for (size_t i = 0; i < count; i++)
            take(context, &events[i]);
    }
    log_reader_destroy(reader);
}

/* The kernel's own module has no file. */
static void add_module(struct reading *reading, const struct um_module *record) {
    if (record->path.length == 0 || *record->path.data != '/')
        return;
    struct outline_module module = {.id = record->id,
                                    .identity = module_identity_of(record),
                                    .bias = record->bias,
                                    .start = record->start,
                                    .end = record->end};
    char *const key = module_key(&module.identity);
    module.binary = interner_add(&reading->job->binaries, key);
    free(key);
    module.is_cuda = frame_role_of(NULL, NULL, module.identity.path) == FRAME_CUDA;
    VECTOR_PUSH(&reading->outline->modules, module);
    map_put_number(&reading->module_slots, record->id, reading->outline->modules.count);
}

static const struct outline_module *module_of(const struct reading *reading, uint32_t id) {
    const uint64_t slot = map_get(&reading->module_slots, id).number;
    return slot ? &reading->outline->modules.items[slot - 1] : NULL;
}

/* Reports end a stack where it enters CUDA, apart from a faulting instruction. */
static void add_frame(struct reading *reading, const struct um_frame *frame) {
    const struct outline_module *const module = module_of(reading, frame->module);
    const bool is_inside_cuda = map_get(&reading->cuda_frames, frame->caller).number;
    if (is_inside_cuda || (module && module->is_cuda && !frame->is_exact))
        map_put_number(&reading->cuda_frames, frame->id, true);
    if (is_inside_cuda && !frame->is_exact)
        return;
    if (module)
        interner_add(&reading->outline->places,
                     &(struct place){module->binary, frame_address(frame, module->bias)});
    else if (frame->file)
        map_put_number(&reading->outline->script_names, frame->file, true);
}

static void take_definition(void *context, const struct um_event *event) {
    struct reading *const reading = context;
    if (event->type == UM_EVENT_PROCESS) {
        reading->outline->start_time = event->time;
    } else if (event->type == UM_EVENT_MODULE) {
        add_module(reading, &event->module);
    } else if (event->type == UM_EVENT_FRAME) {
        add_frame(reading, &event->frame);
    } else if (event->type == UM_EVENT_INSTRUCTION) {
        map_put_number(&reading->instructions, event->instruction.pc, true);
    } else if (event->type == UM_EVENT_SYMBOL) {
        const struct outline_module *const module = module_of(reading, event->symbol.module);
        if (module)
            kept_names_add_symbol(&reading->job->known, module->binary, &event->symbol);
        reading->outline->is_named = true;
    }
}

/* A fault's instruction does not say which module held it, so it is named in all that ever covered
 * its address. */
static void place_instructions(struct outline *outline, const struct map *instructions) {
    MAP_EACH (slot, instructions) {
        for (size_t i = 0; i < outline->modules.count; i++) {
            const struct outline_module *const module = &outline->modules.items[i];
            if (slot->key >= module->start && slot->key < module->end)
                interner_add(&outline->places,
                             &(struct place){module->binary, slot->key - module->bias});
        }
    }
}

void outline_read(struct outline *outline, int file, struct job_names *job) {
    *outline = (struct outline){.places.key_size = sizeof(struct place)};
    struct reading reading = {.outline = outline, .job = job};
    read_definitions(file, take_definition, &reading);
    place_instructions(outline, &reading.instructions);
    map_finish(&reading.module_slots);
    map_finish(&reading.cuda_frames);
    map_finish(&reading.instructions);
}

void outline_finish(struct outline *outline) {
    for (size_t i = 0; i < outline->modules.count; i++)
        module_identity_finish(&outline->modules.items[i].identity);
    free(outline->modules.items);
    interner_finish(&outline->places);
    map_finish(&outline->script_names);
}

struct script_search {
    const struct map *names;
    struct interner *paths;
};

static void take_script(void *context, const struct um_event *event) {
    const struct script_search *const search = context;
    if (event->type != UM_EVENT_STRING || !map_get(search->names, event->string.id).number)
        return;
    char *const path = copy_text(event->string.text.data, event->string.text.length);
    interner_add(search->paths, path);
    free(path);
}

/* A second pass, since a log can have too many strings to keep. */
void outline_read_scripts(const struct outline *outline, int file, struct interner *paths) {
    if (outline->script_names.count > 0)
        read_definitions(file, take_script, &(struct script_search){&outline->script_names, paths});
}
