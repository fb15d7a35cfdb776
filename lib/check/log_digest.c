#include "lib/check/log_digest.h"

#include "lib/base/system_files.h"
#include "lib/format/block.h"
#include "lib/format/record.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void copy_text(char out[UM_DIGEST_TEXT_MAX], struct um_text text) {
    snprintf(out, UM_DIGEST_TEXT_MAX, "%.*s", (int)text.length, text.data);
}

static void take_event(struct um_log_digest *digest, const struct um_event *event) {
    char key[UM_DIGEST_TEXT_MAX];
    if (event->time == 0 && um_event_stream(event->type) == UM_STREAM_UM) {
        digest->undated++;
        return;
    }
    switch (event->type) {
    case UM_EVENT_LAUNCH:
        if (digest->launch_count < UM_DIGEST_LAUNCHES_MAX)
            digest->launches[digest->launch_count++] = event->launch.correlation;
        break;
    case UM_EVENT_OPERATION:
        if (digest->operation_count < UM_DIGEST_LAUNCHES_MAX)
            digest->operations[digest->operation_count++] = event->operation.correlation;
        break;
    case UM_EVENT_DEVICE:
        copy_text(key, event->device.uuid);
        if (event->device.device < 64 && event->device.memory_bytes && key[strspn(key, "0")])
            digest->devices |= UINT64_C(1) << event->device.device;
        break;
    case UM_EVENT_COVERAGE:
        digest->counters |= event->coverage.counters;
        break;
    case UM_EVENT_CONFIGURE:
        digest->refusal = event->configure.result ? event->configure.result : digest->refusal;
        break;
    case UM_EVENT_LOSS:
        digest->lost += event->loss.count;
        break;
    case UM_EVENT_NOTE:
        if (digest->note_count < UM_DIGEST_NOTES_MAX)
            copy_text(digest->notes[digest->note_count++], event->note.text);
        break;
    case UM_EVENT_PROPERTY:
        copy_text(key, event->property.key);
        if (strcmp(key, UM_PROPERTY_CUPTI_VERSION) == 0)
            copy_text(digest->cupti_version, event->property.value);
        else if (strcmp(key, UM_PROPERTY_CUPTI_PATH) == 0)
            copy_text(digest->cupti_path, event->property.value);
        else if (strcmp(key, UM_PROPERTY_DEVICES_FROM) == 0)
            digest->has_devices_from_driver = true;
        break;
    case UM_EVENT_MIGRATION:
        if (event->migration.direction <= UM_COUNTER_DTOD)
            digest->records[event->migration.direction]++;
        break;
    case UM_EVENT_CPU_FAULT:
        digest->records[UM_COUNTER_CPU_FAULT]++;
        break;
    case UM_EVENT_GPU_FAULT:
        digest->records[UM_COUNTER_GPU_FAULT]++;
        break;
    default:
        break;
    }
}

static bool read_block(FILE *log, struct um_log_digest *digest) {
    uint8_t bytes[UM_BLOCK_HEADER_SIZE];
    struct um_block_header header;
    if (fread(bytes, sizeof bytes, 1, log) != 1 || !um_block_header_get(bytes, &header))
        return false;
    digest->is_ended = header.stream == UM_STREAM_END;
    uint8_t *raw = malloc((size_t)header.raw_size + header.stored_size + 1);
    const bool is_read = raw && !digest->is_ended &&
                         fread(raw + header.raw_size, header.stored_size, 1, log) == 1 &&
                         um_block_inflate(&header, raw + header.raw_size, raw);
    if (is_read) {
        struct um_decoder decoder;
        um_decoder_init(&decoder, &header, raw);
        for (struct um_event event; um_records_decode(&decoder, &event, 1) == 1;)
            take_event(digest, &event);
    }
    free(raw);
    return is_read;
}

static void open_first_log(const char *path, const char *name, void *context) {
    FILE **log = context;
    if (!*log && strstr(name, ".umlog"))
        *log = fopen(path, "re");
}

bool um_log_digest_read(const char *folder, struct um_log_digest *digest) {
    *digest = (struct um_log_digest){0};
    FILE *log = NULL;
    um_folder_entries("", folder, open_first_log, &log);
    if (!log)
        return false;
    fseek(log, UM_FILE_HEADER_SIZE, SEEK_SET);
    while (read_block(log, digest)) {
    }
    fclose(log);
    return true;
}

bool um_log_digest_matches_launch(const struct um_log_digest *digest) {
    for (size_t operation = 0; operation < digest->operation_count; operation++) {
        for (size_t launch = 0; launch < digest->launch_count; launch++) {
            if (digest->launches[launch] &&
                digest->launches[launch] == digest->operations[operation])
                return true;
        }
    }
    return false;
}
