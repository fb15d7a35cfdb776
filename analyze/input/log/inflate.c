#include "analyze/input/log/inflate.h"

#include <dlfcn.h>
#include <pthread.h>

/* Loading the library and making a decompressor pay only for blocks of some size. */
enum { WORTHY_BYTES = 16 << 10 };

static struct {
    void *(*create)(void);
    void (*destroy)(void *decompressor);
    int (*inflate)(void *decompressor, const void *in, size_t in_size, void *out, size_t out_size,
                   size_t *written);
    uint32_t (*crc)(uint32_t start, const void *bytes, size_t size);
} libdeflate;

static void load_libdeflate(void) {
    void *const library = dlopen("libdeflate.so.0", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
    libdeflate.destroy = dlsym(library, "libdeflate_free_decompressor");
    libdeflate.inflate = dlsym(library, "libdeflate_zlib_decompress");
    libdeflate.crc = dlsym(library, "libdeflate_crc32");
    if (libdeflate.destroy && libdeflate.inflate && libdeflate.crc)
        libdeflate.create = dlsym(library, "libdeflate_alloc_decompressor");
}

bool inflate_block(const struct um_block_header *header, const uint8_t *stored, uint8_t *raw) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const bool is_worthy =
        header->raw_size >= WORTHY_BYTES && pthread_once(&once, load_libdeflate) == 0;
    void *const decompressor = is_worthy && libdeflate.create ? libdeflate.create() : NULL;
    if (!decompressor)
        return um_block_inflate(header, stored, raw);
    const bool is_intact = libdeflate.crc(0, stored, header->stored_size) == header->stored_crc &&
                           libdeflate.inflate(decompressor, stored, header->stored_size, raw,
                                              header->raw_size, NULL) == 0;
    libdeflate.destroy(decompressor);
    return is_intact;
}
