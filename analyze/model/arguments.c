#include "analyze/model/arguments.h"

#include "analyze/base/map.h"
#include "analyze/base/strings.h"
#include "lib/format/arguments.h"

static const char *text_of(const struct profile *profile, uint32_t id) {
    return or_empty(profile_string(profile, id));
}

/* An older summary does not say where the name of its program ends. */
static uint32_t program_of(struct profile *profile, const struct process *process) {
    if (process->program)
        return process->program;
    const char *const command = text_of(profile, process->command);
    return process->origin == UM_ORIGIN_COLLECTOR
               ? profile_add_text(profile, command, strcspn(command, " "))
               : process->command;
}

static bool repeats_any(const struct profile *profile, const struct setting *setting,
                        const struct map *programs) {
    MAP_EACH (slot, programs) {
        const char *const command = text_of(profile, (uint32_t)slot->key);
        if (um_repeats_arguments(text_of(profile, setting->key), text_of(profile, setting->value),
                                 command, strnlen(command, slot->value.number - 1)))
            return true;
    }
    return false;
}

/* The table is rebuilt, since values that differed may now be equal. */
static void drop_from_metadata(struct profile *profile, const struct map *programs) {
    struct relation old = profile->tables[TABLE_METADATA];
    relation_init(&profile->tables[TABLE_METADATA], old.schema);
    for (uint32_t id = 1; id <= relation_count(&old); id++) {
        struct setting setting = *(const struct setting *)relation_key(&old, id);
        uint64_t rank;
        relation_values(&old, id, &rank);
        if (repeats_any(profile, &setting, programs))
            setting.value = profile_add_string(profile, UM_ARGUMENTS_LEFT_OUT);
        profile_add(profile, TABLE_METADATA, &setting, &rank);
    }
    relation_finish(&old);
}

void profile_settle_commands(struct profile *profile, bool keeps_arguments) {
    struct map programs = {0}; /* each distinct command -> the length of its program, plus 1 */
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_PROCESSES); id++) {
        struct process *const process = (struct process *)profile_key(profile, TABLE_PROCESSES, id);
        process->program = program_of(profile, process);
        map_put_number(&programs, process->command, strlen(text_of(profile, process->program)) + 1);
        process->command = keeps_arguments ? process->command : process->program;
    }
    if (!keeps_arguments)
        drop_from_metadata(profile, &programs);
    map_finish(&programs);
}
