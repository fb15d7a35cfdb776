#include "analyze/input/import/nsys_frames.h"

static uint32_t optional_string(const struct importer *importer, struct import_process *process,
                                uint64_t id_plus_one) {
    return id_plus_one ? import_database_string(importer, process, id_plus_one - 1) : 0;
}

uint32_t nsys_frame_id(struct importer *importer, struct import_process *process,
                       struct nsys_frames *frames, struct nsys_frame frame, uint64_t pc) {
    frame.process = process->key;
    const uint32_t index = interner_add(&frames->known, &frame) - 1;
    if (index < frames->ids.count)
        return frames->ids.items[index];

    const uint32_t id = ++process->frame_count;
    VECTOR_PUSH(&frames->ids, id);
    /* Each frame gets a module record under its own id, just to carry the module's name. */
    const char *const module = frame.module ? importer_text(importer, frame.module - 1) : "";
    if (*module)
        import_event(process, &(struct um_event){.type = UM_EVENT_MODULE,
                                                 .module = {.id = id, .path = um_text_of(module)}});
    const struct um_frame record = {.id = id,
                                    .caller = (uint32_t)frame.caller,
                                    .pc = pc,
                                    .module = *module ? id : 0,
                                    .is_exact = (uint8_t)frame.is_exact,
                                    .function = optional_string(importer, process, frame.function),
                                    .file = optional_string(importer, process, frame.file),
                                    .line = (uint32_t)frame.line,
                                    .inference = (uint8_t)frame.inference};
    import_event(process, &(struct um_event){.type = UM_EVENT_FRAME, .frame = record});
    return id;
}
