#include "analyze/names/catalog.h"

#include "analyze/base/buffer.h"
#include "analyze/base/strings.h"
#include "analyze/model/notes.h"
#include "analyze/symbols/demangle.h"
#include "analyze/symbols/frame_role.h"
#include "lib/format/number_list.h"
#include "lib/format/record.h"

#include <stdlib.h>

enum { PAGE_SIZE_MIN = 4 << 10, PAGE_SIZE_MAX = 2 << 20 };

/* Records that need the process's id, which is known only when all have been read. */
struct pending_note {
    struct note key;
    uint64_t amount;
};
struct pending_device {
    uint32_t name, uuid;
    struct device_values values;
};
struct pending {
    VECTOR(struct pending_note) notes;
    struct map devices;              /* by ordinal */
    struct map metadata, properties; /* key -> value + 1; the last wins */
    struct map thread_names;
};

static uint32_t add_text(const struct catalog *catalog, struct um_text text) {
    return profile_add_text(catalog->profile, text.data, text.length);
}

static void read_process(struct catalog *catalog, const struct um_event *event) {
    const struct um_process *const process = &event->process;

    catalog->start_time = event->time;
    catalog->process_key = (struct process){.rank = (uint32_t)MAX(process->rank, 0),
                                            .is_ranked = process->rank >= 0,
                                            .host = add_text(catalog, process->host),
                                            .pid = process->pid,
                                            .run = add_text(catalog, process->run),
                                            .command = add_text(catalog, process->command),
                                            .origin = process->origin,
                                            .recorded_ranks = catalog->process_key.recorded_ranks,
                                            .start_high = (uint32_t)(event->time >> 32),
                                            .start_low = (uint32_t)event->time};
    catalog->process_key.program =
        add_text(catalog, (struct um_text){process->command.data, process->program_bytes});
    catalog->process_key.launch = process->launch;
    catalog->process_values.ranks = process->ranks;
    const uint32_t page = process->page_size;
    if (page >= PAGE_SIZE_MIN && page <= PAGE_SIZE_MAX && (page & (page - 1)) == 0)
        catalog->process_values.page_size = page;
}

static void read_property(struct catalog *catalog, struct pending *pending,
                          const struct um_property *property) {
    const uint32_t key = add_text(catalog, property->key);
    const uint32_t value = add_text(catalog, property->value);
    const char *const name = or_empty(profile_string(catalog->profile, key));
    if (has_prefix(name, UM_PROPERTY_WINDOW_PREFIX))
        catalog->process_values.traits |= PROCESS_HAS_WINDOW;
    if (strcmp(name, UM_PROPERTY_ADDRESSING) == 0)
        catalog->is_coherent =
            strcmp(or_empty(profile_string(catalog->profile, value)), "ats") == 0;
    if (strcmp(name, UM_PROPERTY_RECORDED_RANKS) == 0)
        catalog->process_key.recorded_ranks = value;
    else if (strcmp(name, UM_PROPERTY_FIRST_ALLOCATION) == 0)
        catalog->first_allocation =
            strtoull(or_empty(profile_string(catalog->profile, value)), NULL, 10);
    else
        map_put_number(&pending->properties, key, (uint64_t)value + 1);
}

static void read_loss(const struct catalog *catalog, struct pending *pending,
                      const struct um_loss *loss) {
    static const char *const causes[] = {
        [UM_LOSS_CUPTI] = "CUPTI dropped records, so figures are too low. Record fewer kinds "
                          "(um-record --migrations-only) or a shorter run.",
        [UM_LOSS_QUEUE_UM] = "The log could not be written fast enough, so Unified Memory records "
                             "were dropped and figures are too low. Write to a node-local disk or "
                             "raise um-record's memory cap.",
        [UM_LOSS_QUEUE_OTHER] =
            "The log could not be written fast enough, so launches or regions "
            "were dropped and some traffic may have the wrong owner. Write to a "
            "node-local disk or raise um-record's memory cap.",
        [UM_LOSS_FAULT_SAMPLES] =
            "Page-fault samples were lost. So counts of CPU faults in system memory are lower "
            "bounds, and some faults have no call stack. Raising "
            "kernel.perf_event_mlock_kb helps."};
    if (loss->count == 0)
        return;
    const bool is_sample = loss->kind == UM_LOSS_FAULT_SAMPLES;
    const struct note key = {
        .code =
            profile_add_string(catalog->profile, is_sample ? NOTE_LOST_SAMPLES : UM_NOTE_DROPPED),
        .text = profile_add_string(catalog->profile, loss->kind < COUNT_OF(causes)
                                                         ? causes[loss->kind]
                                                         : "Records were dropped."),
        .unit = profile_add_string(catalog->profile, is_sample ? "samples" : "records")};
    VECTOR_PUSH(&pending->notes, (struct pending_note){key, loss->count});
}

static void read_exit(const struct catalog *catalog, struct pending *pending,
                      const struct um_exit *exit) {
    if (exit->status == 0)
        return;
    struct buffer text = {0};
    buffer_printf(&text,
                  "The program exited with status %u, so it may not have done its usual work.",
                  exit->status);
    const struct note key = {.code = profile_add_string(catalog->profile, NOTE_PROGRAM_FAILED),
                             .text = profile_add_string(catalog->profile, text.data)};
    VECTOR_PUSH(&pending->notes, (struct pending_note){key, 0});
    buffer_finish(&text);
}

static void read_device(const struct catalog *catalog, struct pending *pending,
                        const struct um_device *record) {
    struct pending_device *const device =
        map_ensure(&pending->devices, record->device, sizeof *device);
    device->name = add_text(catalog, record->name);
    device->uuid = add_text(catalog, record->uuid);
    device->values.memory_bytes = record->memory_bytes;
    device->values.has_numa_node |= record->numa_node >= 0;
}

static bool is_mpi_library(struct um_text path) {
    char *const text = copy_text(path.data, path.length);
    const bool is_mpi = is_mpi_frame(NULL, text);
    free(text);
    return is_mpi;
}

static bool read_definition(struct catalog *catalog, struct pending *pending,
                            const struct um_event *event, struct failure *failure) {
    switch (event->type) {
    case UM_EVENT_PROCESS:
        read_process(catalog, event);
        break;
    case UM_EVENT_STRING:
        log_strings_define(&catalog->strings, &event->string);
        limit_check(&catalog->passed, LIMIT_TEXT_SIZE, event->string.text.length == UM_TEXT_MAX);
        break;
    case UM_EVENT_MODULE:
        catalog->process_values.traits |= is_mpi_library(event->module.path) ? PROCESS_HAS_MPI : 0;
        return stacks_define(&catalog->stacks, event, failure);
    case UM_EVENT_MODULE_GONE:
    case UM_EVENT_FRAME:
    case UM_EVENT_SYMBOL:
    case UM_EVENT_SOURCE_FILE:
        return stacks_define(&catalog->stacks, event, failure);
    case UM_EVENT_DEVICE:
        read_device(catalog, pending, &event->device);
        catalog->has_gpu_node |= event->device.numa_node >= 0;
        break;
    case UM_EVENT_COVERAGE:
        catalog->counters |= event->coverage.counters;
        catalog->process_values.features |= event->coverage.features;
        break;
    case UM_EVENT_NOTE: {
        const struct note key = {.code = add_text(catalog, event->note.code),
                                 .text = add_text(catalog, event->note.text)};
        VECTOR_PUSH(&pending->notes, (struct pending_note){key, 0});
        const char *const code = or_empty(profile_string(catalog->profile, key.code));
        catalog->has_refusal_note |= strcmp(code, UM_NOTE_COUNTERS_UNAVAILABLE) == 0;
        catalog->may_lack_records |= strcmp(code, UM_NOTE_DROPPED) == 0 ||
                                     strcmp(code, UM_NOTE_TRUNCATED) == 0 ||
                                     strcmp(code, UM_NOTE_UNREAD_INPUT) == 0;
        break;
    }
    case UM_EVENT_LOSS:
        catalog->may_lack_records |= event->loss.kind != UM_LOSS_FAULT_SAMPLES;
        read_loss(catalog, pending, &event->loss);
        break;
    case UM_EVENT_EXIT:
        catalog->process_values.exit_status = event->exit.status;
        read_exit(catalog, pending, &event->exit);
        break;
    case UM_EVENT_PROPERTY:
        read_property(catalog, pending, &event->property);
        break;
    case UM_EVENT_METADATA:
        map_put_number(&pending->metadata, add_text(catalog, event->metadata.key),
                       (uint64_t)add_text(catalog, event->metadata.value) + 1);
        break;
    case UM_EVENT_THREAD_NAME:
        map_put_number(&pending->thread_names, event->thread_name.thread,
                       add_text(catalog, event->thread_name.name));
        break;
    default:
        break;
    }
    return true;
}

static uint32_t add_device(struct catalog *catalog, uint32_t ordinal,
                           struct pending_device device) {
    limit_check(&catalog->passed, LIMIT_DEVICES, catalog->devices.count == DEVICES_MAX);
    if (catalog->devices.count == DEVICES_MAX)
        return 0;
    struct profile *const profile = catalog->profile;
    struct device key = {device.uuid, device.name};
    const char *const uuid = or_empty(profile_string(profile, device.uuid));
    if (uuid[strspn(uuid, "0")] == '\0') {
        /* Without a UUID, two processes cannot be shown to share a device. */
        struct buffer identity = {0};
        buffer_printf(&identity, "%s/%s/%u/%u",
                      or_empty(profile_string(profile, catalog->process_key.run)),
                      or_empty(profile_string(profile, catalog->process_key.host)),
                      catalog->process_key.pid, ordinal);
        key.identity = profile_add_string(profile, identity.data);
        buffer_finish(&identity);
    }
    device.values.first_seen = (uint64_t)catalog->process_key.rank << 32 | ordinal;
    const uint32_t id = profile_add(profile, TABLE_DEVICES, &key, &device.values);
    VECTOR_PUSH(&catalog->devices, (struct catalog_device){{ordinal}, id, false});
    map_put_number(&catalog->device_slots, ordinal, catalog->devices.count);
    return (uint32_t)catalog->devices.count;
}

static void add_settings(const struct catalog *catalog, enum table table,
                         const struct map *settings) {
    const uint64_t rank = catalog->process_key.rank;
    MAP_EACH (slot, settings) {
        if (slot->key != 0)
            profile_add(catalog->profile, table,
                        &(struct setting){(uint32_t)slot->key, (uint32_t)(slot->value.number - 1)},
                        &rank);
    }
}

static void add_devices(struct catalog *catalog, const struct pending *pending) {
    MAP_EACH (slot, &pending->devices) {
        add_device(catalog, (uint32_t)slot->key, *(struct pending_device *)slot->value.pointer);
    }
}

static void add_pending(struct catalog *catalog, struct pending *pending) {
    catalog->process = profile_add(catalog->profile, TABLE_PROCESSES, &catalog->process_key,
                                   &(struct process_values){.copies = 1, .copies_with_waits = 1});
    catalog->stacks.process = catalog->process;
    for (size_t i = 0; i < pending->notes.count; i++) {
        struct pending_note *const note = &pending->notes.items[i];
        note->key.process = catalog->process;
        profile_add(catalog->profile, TABLE_NOTES, &note->key, &note->amount);
    }
    add_settings(catalog, TABLE_METADATA, &pending->metadata);
    add_settings(catalog, TABLE_PROPERTIES, &pending->properties);
}

static void announce(const struct catalog *catalog, const struct pending *pending,
                     uint64_t end_time, const struct observer *observer) {
    observer->see(observer->context, &(struct observation){.kind = SEEN_PROCESS,
                                                           .process = catalog->process,
                                                           .cell.rank = catalog->process_key.rank,
                                                           .start = catalog->start_time,
                                                           .end = end_time});
    MAP_EACH (slot, &pending->thread_names) {
        observer->see(observer->context,
                      &(struct observation){.kind = SEEN_THREAD_NAME,
                                            .cell.thread = (uint32_t)slot->key,
                                            .name = (uint32_t)slot->value.number});
    }
}

bool catalog_init(struct catalog *catalog, struct profile *profile, struct log_reader *reader,
                  const struct attribute_options *options, struct failure *failure) {
    const struct log_state state = log_reader_state(reader);
    *catalog = (struct catalog){.profile = profile,
                                .shown = options->observer ? UINT32_MAX : profile->dimensions,
                                .wanted_region = options->region,
                                .strings.profile = profile,
                                .process_values.page_size = PAGE_SIZE_MIN,
                                .start_time = state.first_time,
                                .may_lack_records = !state.has_end || state.damaged_blocks > 0};
    stacks_init(&catalog->stacks, profile, options->symbolizer, &catalog->strings,
                &catalog->passed);
    struct pending pending = {0};
    bool is_fine = true;
    const struct um_event *events;
    for (size_t count; is_fine && (count = log_reader_read(reader, UM_STREAM_META, &events));) {
        for (size_t i = 0; is_fine && i < count; i++)
            is_fine = read_definition(catalog, &pending, &events[i], failure);
    }
    log_strings_seal(&catalog->strings);
    /* Events can be stamped before the log was opened. */
    catalog->start_time = MIN(catalog->start_time, state.first_time);
    /* The devices of other ranks count too, so that a filter does not renumber the rest. */
    add_devices(catalog, &pending);
    catalog->process_values.visible_devices = pending.devices.count;
    catalog->is_wanted =
        is_fine &&
        (!options->ranks || um_number_list_holds(options->ranks, catalog->process_key.rank));
    if (catalog->is_wanted)
        add_pending(catalog, &pending);
    if (catalog->is_wanted && options->observer)
        announce(catalog, &pending, MAX(state.last_time, catalog->start_time), options->observer);
    free(pending.notes.items);
    map_finish_with(&pending.devices, free);
    map_finish(&pending.metadata);
    map_finish(&pending.properties);
    map_finish(&pending.thread_names);
    return is_fine;
}

void catalog_finish(struct catalog *catalog) {
    stacks_finish(&catalog->stacks);
    log_strings_finish(&catalog->strings);
    map_finish(&catalog->demangled);
    map_finish(&catalog->device_slots);
    free(catalog->devices.items);
}

const char *catalog_region_name(struct catalog *catalog, uint32_t log_id) {
    const char *const name = log_strings_text(&catalog->strings, log_id);
    return name ? name : "(unnamed)";
}

/* Folded names are not cached, since there may be no end to the names that fold into them. */
uint32_t catalog_shown_region_name(struct catalog *catalog, uint32_t log_id) {
    const uint32_t id = catalog->profile->folds_regions ? 0 : catalog_string(catalog, log_id);
    return id ? id : profile_region_name(catalog->profile, catalog_region_name(catalog, log_id));
}

uint32_t catalog_demangled(struct catalog *catalog, uint32_t log_id) {
    uint32_t id = (uint32_t)map_get(&catalog->demangled, log_id).number;
    const char *const mangled = id || !log_id ? NULL : log_strings_text(&catalog->strings, log_id);
    if (mangled) {
        char *const name = demangle(mangled);
        id = profile_add_string(catalog->profile, name);
        map_put_number(&catalog->demangled, log_id, id);
        free(name);
    }
    return id;
}

struct gpu_slot catalog_use_gpu(struct catalog *catalog, struct gpu_ordinal ordinal) {
    uint32_t slot = (uint32_t)map_get(&catalog->device_slots, ordinal.number).number;
    if (slot == 0)
        slot = add_device(catalog, ordinal.number, (struct pending_device){0});
    struct catalog_device *const device = slot ? &catalog->devices.items[slot - 1] : NULL;
    if (device && !device->is_used) {
        device->is_used = true;
        profile_add(catalog->profile, TABLE_DEVICE_USERS,
                    &(struct device_user){device->id, catalog->process, ordinal.number}, NULL);
    }
    return catalog->last_slot = (struct gpu_slot){slot};
}

uint64_t catalog_smallest_gpu(const struct catalog *catalog) {
    uint64_t smallest = 0;
    for (size_t i = 0; i < catalog->devices.count; i++) {
        struct device_values values;
        profile_values(catalog->profile, TABLE_DEVICES, catalog->devices.items[i].id, &values);
        if (catalog->devices.items[i].is_used && values.memory_bytes > 0)
            smallest = smallest ? MIN(smallest, values.memory_bytes) : values.memory_bytes;
    }
    return smallest;
}

void catalog_note(const struct catalog *catalog, const char *code, const char *text,
                  uint64_t amount, const char *unit) {
    profile_add_note(catalog->profile, catalog->process, code, text, amount, unit, NULL);
}
