#include "analyze/input/import/nsys_devices.h"

#include <string.h>

#define PROCESS_DEVICES "TARGET_INFO_CUDA_DEVICE"

enum { NAME, MEMORY, UUID, ORDINAL, OLD_ORDINAL, ID, CAPABILITY, IS_DISCRETE };

static void add_device(struct import_process *process, sqlite3_stmt *row, uint32_t ordinal) {
    struct buffer uuid = {0};
    for (const char *c = column_string(row, UUID); *c; c++)
        buffer_append(&uuid, c, strchr("0123456789abcdef", *c) != NULL);
    import_device(process, &(struct um_device){.device = ordinal,
                                               .memory_bytes = column_u64(row, MEMORY),
                                               .numa_node = -1,
                                               .name = um_text_of(column_string(row, NAME)),
                                               .uuid = um_text_of(uuid.data)});
    buffer_finish(&uuid);
}

static sqlite3_stmt *select_gpus(struct database *database, const char *rest) {
    return database_select(
        database, "TARGET_INFO_GPU",
        "name, totalMemory?, uuid?, cuDevice?, deviceId?, id?, computeMajor?, isDiscrete?", rest);
}

/* CUDA_VISIBLE_DEVICES gives a process numbers of its own. The last record of a number holds. */
static void import_renumberings(struct importer *importer) {
    struct database *const database = &importer->database;
    if (!database_has(database, PROCESS_DEVICES, "gpuId") ||
        !database_has(database, "TARGET_INFO_GPU", "id"))
        return;
    sqlite3_stmt *const gpu = select_gpus(database, "WHERE id = ?");
    sqlite3_stmt *const rows =
        database_select(database, PROCESS_DEVICES, "gpuId, cudaId, pid", "WHERE gpuId NOT NULL");
    while (database_next(database, rows)) {
        sqlite3_reset(gpu);
        sqlite3_bind_int64(gpu, 1, sqlite3_column_int64(rows, 0));
        const bool is_known = database_step(database, gpu);
        for (size_t i = 0; is_known && i < importer->processes.count; i++) {
            if (importer->processes.items[i]->pid == column_u32(rows, 2))
                add_device(importer->processes.items[i], gpu, column_u32(rows, 1));
        }
    }
    sqlite3_finalize(gpu);
}

void nsys_import_devices(struct importer *importer) {
    size_t count = 0;
    size_t integrated = 0;
    sqlite3_stmt *const rows = select_gpus(&importer->database, "ORDER BY rowid");
    while (database_next(&importer->database, rows)) {
        /* Other makers' adapters are listed too, each as CUDA's device 0. */
        if (!column_is_null(rows, CAPABILITY) && column_u64(rows, CAPABILITY) == 0)
            continue;
        count++;
        integrated += !column_is_null(rows, IS_DISCRETE) && column_u64(rows, IS_DISCRETE) == 0;
        const int ordinal = !column_is_null(rows, ORDINAL)       ? ORDINAL
                            : !column_is_null(rows, OLD_ORDINAL) ? OLD_ORDINAL
                                                                 : ID;
        for (size_t i = 0; i < importer->processes.count; i++)
            add_device(importer->processes.items[i], rows, column_u32(rows, ordinal));
    }
    importer->has_no_gpu_memory = count > 0 && integrated == count;
    import_renumberings(importer);
}
