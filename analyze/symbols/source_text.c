#include "analyze/symbols/source_text.h"

#include <fcntl.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILE_BYTES_MAX = 16 << 20, NS_PER_S = 1000000000 };

static uint64_t nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static void hash_contents(struct source_text *text) {
    struct sha256_ctx state;
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_init(&state);
    sha256_update(&state, text->contents.size, (const uint8_t *)buffer_string(&text->contents));
    sha256_digest(&state, sizeof digest, digest);
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(text->sha256 + 2 * i, 3, "%02x", digest[i]);
}

/* Opening a device can have effects, so the kind is checked first. The times are taken last, so
 * that they show a write during the reading. */
bool source_text_read(struct source_text *text, const char *path) {
    *text = (struct source_text){0};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > FILE_BYTES_MAX)
        return false;
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    char bytes[1 << 16];
    for (ssize_t size; (off_t)text->contents.size < status.st_size &&
                       (size = read(file, bytes, sizeof bytes)) > 0;)
        buffer_append(&text->contents, bytes, (size_t)size);
    fstat(file, &status);
    close(file);
    text->modified = nanoseconds(status.st_mtim);
    text->changed = nanoseconds(status.st_ctim);
    hash_contents(text);
    return true;
}

char *source_path_of(const struct source_frame *frame) {
    if (!frame->file)
        return NULL;
    struct buffer path = {0};
    if (*frame->file != '/' && frame->folder)
        buffer_printf(&path, "%s/", frame->folder);
    buffer_add(&path, frame->file);
    return buffer_release(&path);
}
