#include "lib/stacks/frames.h"

#include "lib/base/hash.h"
#include "lib/base/host.h"
#include "lib/record/id_table.h"
#include "lib/record/meta.h"

static struct um_id_table frames = UM_ID_TABLE_INITIALIZER;

uint32_t um_native_frame_id(uint32_t caller, uint64_t pc, uint32_t module, bool is_exact) {
    const uint64_t hash =
        um_hash_add(um_hash_add(0, pc), (uint64_t)caller << 32 | (uint64_t)module << 1 | is_exact);
    struct um_event *const definition = UM_EVENT(0, FRAME, frame, .caller = caller, .pc = pc,
                                                 .module = module, .is_exact = is_exact);
    return um_id_table_define(&frames, hash, definition, &definition->frame.id);
}

uint32_t um_source_frame_id(uint32_t caller, struct um_frame frame) {
    uint64_t hash = um_hash_add(0, frame.pc);
    hash = um_hash_add(hash, (uint64_t)caller << 32 | frame.line);
    hash = um_hash_add(hash, (uint64_t)frame.function << 32 | frame.file);
    frame.caller = caller;
    struct um_event definition = {.type = UM_EVENT_FRAME, .frame = frame};
    return um_id_table_define(&frames, hash, &definition, &definition.frame.id);
}

void um_frames_forget(void) {
    UM_ABANDON(frames);
    frames = (struct um_id_table)UM_ID_TABLE_INITIALIZER;
}
