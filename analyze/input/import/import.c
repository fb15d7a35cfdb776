#include "analyze/input/import/import.h"

#include "analyze/base/scratch.h"
#include "analyze/input/import/nsys.h"
#include "analyze/input/import/nvprof.h"

#include <stdlib.h>
#include <unistd.h>

bool import_is_foreign(const char *path) {
    struct database database;
    database_init(&database, path, (struct database_options){0});
    const bool is_foreign =
        !nsys_recognise(&database) && !nvprof_recognise(&database) && !database.has_failed;
    database_finish(&database);
    return is_foreign;
}

struct import_session import_session_of(const char *path) {
    struct database database;
    database_init(&database, path, (struct database_options){0});
    const struct import_session session =
        nsys_recognise(&database) ? nsys_session_of(&database) : nvprof_session_of(&database);
    database_finish(&database);
    return session;
}

bool import_database(struct imported_logs *result, const char *path,
                     const struct import_options *options, struct failure *failure) {
    *result = (struct imported_logs){0};
    struct importer importer = {.options = options,
                                .rank = -1,
                                .advice_if_empty = "record it with nsys profile --trace=cuda,nvtx"};
    database_init(&importer.database, path, options->reading);
    bool is_fine = true;
    if (nsys_recognise(&importer.database))
        nsys_import(&importer);
    else if (nvprof_recognise(&importer.database))
        nvprof_import(&importer);
    else
        is_fine = FAIL(failure, IMPORT_FOREIGN_TEXT);
    if (importer.database.has_failed)
        is_fine = FAIL(failure, "%s", importer.database.failure.text);
    if (is_fine && importer.processes.count == 0)
        is_fine = FAIL(failure, "the trace holds no CUDA activity; %s", importer.advice_if_empty);
    struct snapshot *const snapshot = &importer.database.snapshot;
    snapshot_check_unchanged(snapshot);
    if (snapshot->doubt.size > 0)
        buffer_add(&snapshot->doubt, " Let the export finish, or export the trace again.");
    if (!is_fine && snapshot->doubt.size > 0) {
        const struct failure cause = *failure;
        failure_set(failure, "%s. %s", cause.text, snapshot->doubt.data);
    }

    importer_end_table(&importer);
    for (size_t i = 0; i < importer.processes.count; i++) {
        struct import_process *const process = importer.processes.items[i];
        importer_end_log(&importer, process);
        if (is_fine && process->write_error)
            is_fine = scratch_fail(failure, process->write_error);
        if (process->file >= 0)
            VECTOR_PUSH(&result->logs, (struct imported_log){process->pid, process->file});
    }
    importer_finish(&importer);
    if (!is_fine)
        imported_logs_finish(result);
    return is_fine;
}

void imported_logs_finish(struct imported_logs *result) {
    for (size_t i = 0; i < result->logs.count; i++)
        close(result->logs.items[i].file);
    free(result->logs.items);
    *result = (struct imported_logs){0};
}
