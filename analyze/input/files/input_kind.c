#include "analyze/input/files/input_kind.h"

#include "analyze/base/memory.h"
#include "analyze/base/strings.h"
#include "lib/format/block.h"
#include "lib/format/log_head.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define RIGHT_EXPORT "give the .nsys-rep file itself, or export it with nsys export -t sqlite"

struct signature {
    const char *magic;
    size_t offset;
    enum input_kind kind;
    const char *export_type;
};

static const struct signature signatures[] = {
    {SUMMARY_MAGIC, .kind = INPUT_SUMMARY},
    {"SQLite format 3", .kind = INPUT_DATABASE},
    {"NVIDIA Tegra Profiler Report", .kind = INPUT_NSYS_REPORT},
    {"\x1f\x8b", .kind = INPUT_PACKED},
    {"\x28\xb5\x2f\xfd", .kind = INPUT_PACKED},
    {"\x50\x2a\x4d\x18", .kind = INPUT_PACKED}, /* the frame that pzstd puts first */
    {"\xfd\x37zXZ", .kind = INPUT_PACKED},
    {"BZh", .kind = INPUT_PACKED},
    {"PK\x03\x04", .kind = INPUT_PACKED},
    {"ustar", 257, .kind = INPUT_PACKED},
    {"\x89HDF", .kind = INPUT_FOREIGN, "HDF5"},
    {"\xff\xff\xff\xff", .kind = INPUT_FOREIGN, "Arrow"},
    {"ARROW1", .kind = INPUT_FOREIGN, "Arrow"},
    {"PAR1", .kind = INPUT_FOREIGN, "Parquet"},
    {"data: \"", .kind = INPUT_FOREIGN, "text"},
    {"{", .kind = INPUT_FOREIGN, "JSON"},
};

static bool has_magic(const struct input_head *head, const char *magic, size_t offset) {
    return head->size >= offset + strlen(magic) &&
           memcmp(head->bytes + offset, magic, strlen(magic)) == 0;
}

static void explain(const struct input_head *head, const char *name, const char *export_type,
                    struct failure *why) {
    if (head->size == 0)
        failure_set(why, "the file is empty%s",
                    strstr(name, UM_DISK_FULL_SUFFIX) ? ", as the disk was full" : "");
    else if (has_magic(head, "{\"schema\":", 0))
        failure_set(why, "um-report does not read its own JSON; give the logs, or keep a --format "
                         "summary of them");
    else if (has_suffix(name, ".qdstrm"))
        failure_set(why, "an unfinished Nsight Systems recording; make a report of it with nsys "
                         "import");
    else if (export_type)
        failure_set(why, "um-report cannot read %s. If it came from nsys, " RIGHT_EXPORT,
                    export_type);
    else
        failure_set(why, "not a umprof log or summary, nor an nsys or nvprof database. If it came "
                         "from nsys, " RIGHT_EXPORT);
}

enum input_kind input_kind_of(const struct input_head *head, const char *name,
                              struct failure *why) {
    if (head->size > 0 &&
        memcmp(head->bytes, UM_LOG_MAGIC, MIN(head->size, UM_FILE_MAGIC_SIZE)) == 0)
        return INPUT_LOG;
    const struct signature *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(signatures); i++)
        found = has_magic(head, signatures[i].magic, signatures[i].offset) ? &signatures[i] : NULL;
    if (found && found->kind != INPUT_FOREIGN)
        return found->kind;
    if (head->size > 0 && (has_suffix(name, ".nsys-rep") || has_suffix(name, ".qdrep")))
        return INPUT_NSYS_REPORT;
    if (head->size == INPUT_HEAD_SIZE && has_suffix(name, ".tar")) /* the oldest have no magic */
        return INPUT_PACKED;
    explain(head, name, found ? found->export_type : NULL, why);
    return INPUT_FOREIGN;
}

enum input_kind input_kind_of_file(const char *path, struct failure *why) {
    struct input_head head;
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t size = file < 0 ? -1 : read(file, head.bytes, sizeof head.bytes);
    failure_set(why, "%s", strerror(errno));
    if (file >= 0)
        close(file);
    head.size = (size_t)size;
    return size < 0 ? INPUT_FOREIGN : input_kind_of(&head, path, why);
}

const char *const compression_suffixes[] = {".gz",  ".zst", ".zstd", ".xz",
                                            ".bz2", ".lz4", ".Z",    NULL};

size_t length_when_unpacked(const char *name) {
    for (const char *const *suffix = compression_suffixes; *suffix; suffix++) {
        if (has_suffix(name, *suffix))
            return strlen(name) - strlen(*suffix);
    }
    return strlen(name);
}

static bool ends_as(const char *name, const char *suffix) {
    const size_t length = length_when_unpacked(name);
    return length >= strlen(suffix) &&
           memcmp(name + length - strlen(suffix), suffix, strlen(suffix)) == 0;
}

enum input_kind input_kind_by_name(const char *name) {
    static const struct {
        const char *suffix;
        enum input_kind kind;
    } names[] = {{UM_LOG_SUFFIX, INPUT_LOG},    {UM_STAND_IN_SUFFIX, INPUT_LOG},
                 {".sqlite", INPUT_DATABASE},   {".nvvp", INPUT_DATABASE},
                 {".nvprof", INPUT_DATABASE},   {".nsys-rep", INPUT_NSYS_REPORT},
                 {".qdrep", INPUT_NSYS_REPORT}, {".qdstrm", INPUT_NSYS_REPORT},
                 {".summary", INPUT_SUMMARY},   {".tar", INPUT_PACKED},
                 {".tgz", INPUT_PACKED},        {".zip", INPUT_PACKED}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (ends_as(name, names[i].suffix))
            return names[i].kind;
    }
    return INPUT_FOREIGN;
}

size_t length_of_trace_stem(const char *name) {
    static const char *const suffixes[] = {".sqlite", ".nsys-rep", ".qdrep"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (ends_as(name, suffixes[i]))
            return length_when_unpacked(name) - strlen(suffixes[i]);
    }
    return length_when_unpacked(name);
}

bool is_named_as_journal(const char *name) {
    return ends_as(name, "-wal") || ends_as(name, "-journal");
}
