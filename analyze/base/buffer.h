/* Growing bytes, always followed by a NUL. Zeroed is empty. */
#ifndef UM_BASE_BUFFER_H
#define UM_BASE_BUFFER_H

#include <stddef.h>
#include <stdint.h>

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

void buffer_finish(struct buffer *buffer);
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add(struct buffer *buffer, const char *string);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_add_number(struct buffer *buffer, uint64_t number);
void buffer_add_varint(struct buffer *buffer, uint64_t value);

/* Adds a space if there is a sentence before this one. */
static inline void buffer_start_sentence(struct buffer *buffer) {
    buffer_add(buffer, buffer->size > 0 ? " " : "");
}

static inline const char *buffer_string(const struct buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

/* The caller frees the result; the buffer is left empty. */
char *buffer_release(struct buffer *buffer);

#endif
