#include "lib/stacks/python_code.h"

#include "lib/base/hash.h"
#include "lib/record/string_ids.h"

#include <stdlib.h>

#define NO_HASH SIZE_MAX

struct characters {
    const char *data;
    size_t count, width;
};

static inline struct characters characters_of(const struct um_python_layout *layout,
                                              const void *code, size_t member) {
    const char *const str = um_python_pointer(code, member);
    const uint8_t state = um_python_byte(str, UM_PYTHON_STR_STATE);
    const char *data =
        str + (state & UM_PYTHON_STR_IS_ASCII ? layout->ascii_size : layout->compact_size);
    if (!(state & UM_PYTHON_STR_IS_COMPACT)) /* as in a subclass of str */
        data = um_python_pointer(str, layout->compact_size);
    if (!data)
        return (struct characters){"", 0, 1};
    return (struct characters){data, um_python_size(str, UM_PYTHON_OBJECT_LENGTH),
                               state >> UM_PYTHON_STR_WIDTH_SHIFT & UM_PYTHON_STR_WIDTH_MASK};
}

/* Paths and line tables are too long to hash at each call, so we call the hash function of str or
 * bytes, which caches its result in the object. That is safe without the GIL: it is plain C, and
 * any thread would store the same value. */
static uint64_t hash_once(const void *type, const void *object) {
    ssize_t (*hash)(const void *object);
    memcpy(&hash, (const char *)type + UM_PYTHON_TYPE_HASH, sizeof hash);
    return (uint64_t)hash(object);
}

static inline uint64_t hash_of_str(const struct um_python_layout *layout, const void *code,
                                   size_t member) {
    const void *const str = um_python_pointer(code, member);
    const size_t cached = um_python_size(str, UM_PYTHON_OBJECT_HASH);
    if (cached != NO_HASH)
        return cached;
    /* A subclass is never compact, and its hash function may be Python code. */
    if (um_python_byte(str, UM_PYTHON_STR_STATE) & UM_PYTHON_STR_IS_COMPACT)
        return hash_once(um_python_pointer(str, UM_PYTHON_OBJECT_TYPE), str);
    const struct characters text = characters_of(layout, code, member);
    return um_hash_bytes(text.width, text.data, text.count * text.width);
}

static uint64_t hash_of_bytes(const struct um_python *python, const void *bytes) {
    const size_t cached = um_python_size(bytes, UM_PYTHON_OBJECT_HASH);
    return cached != NO_HASH ? cached : hash_once(python->bytes_type, bytes);
}

uint64_t um_python_code_identity(const struct um_python *python, const void *code) {
    const struct um_python_layout *const layout = python->layout;
    uint64_t hash = um_hash_add(0, (uint32_t)um_python_int(code, layout->code_first_line));
    hash = um_hash_add(hash, hash_of_str(layout, code, layout->code_file));
    hash = um_hash_add(hash, hash_of_str(layout, code, layout->code_name));
    return um_hash_add(hash,
                       hash_of_bytes(python, um_python_pointer(code, layout->code_line_table)));
}

static uint32_t string_id(struct characters text) {
    wchar_t *const wide = text.width <= sizeof *wide ? calloc(text.count + 1, sizeof *wide) : NULL;
    for (size_t i = 0; wide && i < text.count; i++)
        memcpy(&wide[i], text.data + i * text.width, text.width);
    char *const string = um_string_from_wide(wide);
    const uint32_t id = um_string_id(string);
    free(string);
    free(wide);
    return id;
}

/* A Python frame's pc is made from the call's columns where they are known. The instruction's
 * offset is a worse choice, as it changes when the interpreter specialises the call. */
struct um_frame um_python_frame_record(const struct um_python *python,
                                       const struct um_python_frame *frame) {
    const struct um_python_layout *const layout = python->layout;
    int line = 0, column = -1, end_line = 0, end_column = 0;
    if (python->span_at)
        python->span_at(frame->code, frame->offset, &line, &column, &end_line, &end_column);
    else
        line = python->line_at(frame->code, frame->offset);
    if (line <= 0) /* an instruction that the compiler made up */
        line = um_python_int(frame->code, layout->code_first_line);
    const uint64_t span =
        (uint64_t)(uint16_t)(end_line - line) << 32 | (uint32_t)column << 16 | (uint16_t)end_column;
    return (struct um_frame){
        .pc = column >= 0 ? span : (uint32_t)frame->offset,
        .function = string_id(characters_of(layout, frame->code, layout->code_name)),
        .file = string_id(characters_of(layout, frame->code, layout->code_file)),
        .line = (uint32_t)line};
}
