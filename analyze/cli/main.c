#include "analyze/input/import.h"
#include "analyze/output/dump.h"

#include <fcntl.h>

int main(int count, char **arguments) {
    struct failure failure;
    struct imported_logs imported;
    int file = open(arguments[count - 1], O_RDONLY);
    if (import_database(&imported, arguments[count - 1], 0, &failure))
        file = imported.logs.items[0].file;
    struct log_reader *const reader = log_reader_create(file, &failure);
    if (!reader)
        return EXIT_BAD_INPUT;
    dump_write(stdout, reader, count > 3);
    log_reader_destroy(reader);
    return 0;
}
