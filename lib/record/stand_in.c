#include "lib/record/stand_in.h"

#include "lib/base/paths.h"
#include "lib/base/warn.h"
#include "lib/format/log_head.h"
#include "lib/format/log_writer.h"
#include "lib/record/log_file.h"
#include "lib/record/meta.h"

#include <stdlib.h>
#include <zlib.h>

static void write_events(struct um_log_writer *log, const struct um_event *process,
                         const char *log_path) {
    char *const text =
        um_format("A process is still running or did not end normally, so its log was not moved "
                  "here. Copy %s from %.*s into this folder.",
                  log_path, (int)process->process.host.length, process->process.host.data);
    um_log_writer_append(log, process);
    um_log_writer_append(log, UM_EVENT(process->time, NOTE, note, um_text_of(UM_NOTE_UNREAD_INPUT),
                                       um_text_of(text ? text : log_path)));
    um_log_writer_end(log, process->time);
    free(text);
}

char *um_stand_in_write(const char *folder, const char *stem, const struct um_event *process,
                        const char *log_path) {
    struct um_log_file file = {0};
    if (!um_log_file_init(&file, folder, stem, UM_STAND_IN_SUFFIX)) {
        um_warn(UM_NO_OUTPUT_FOLDER_TEXT, folder);
        return NULL;
    }
    struct um_log_writer *const log = um_log_writer_create(um_log_file_append, &file, Z_BEST_SPEED);
    if (log)
        write_events(log, process, log_path);
    um_log_writer_destroy(log);
    char *const path = file.path;
    file.path = NULL;
    um_log_file_finish(&file);
    return path;
}
