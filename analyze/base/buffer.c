#include "analyze/base/buffer.h"

#include "analyze/base/memory.h"
#include "lib/format/varint.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void buffer_finish(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_truncate(struct buffer *buffer, size_t size) {
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

static char *extend(struct buffer *buffer, size_t size) {
    if (!buffer->data || buffer->size + size >= buffer->capacity) {
        buffer->capacity = (buffer->size + size) / 2 * 3 + 64;
        buffer->data = reallocate(buffer->data, buffer->capacity, 1);
    }
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size - size;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size) {
    if (size > 0)
        memcpy(extend(buffer, size), bytes, size);
}

void buffer_add(struct buffer *buffer, const char *string) {
    buffer_append(buffer, string, strlen(string));
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length <= 0)
        return;
    va_start(arguments, format);
    vsnprintf(extend(buffer, (size_t)length), (size_t)length + 1, format, arguments);
    va_end(arguments);
}

void buffer_add_number(struct buffer *buffer, uint64_t number) {
    char digits[20];
    size_t first = sizeof digits;
    do
        digits[--first] = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    buffer_append(buffer, digits + first, sizeof digits - first);
}

void buffer_add_varint(struct buffer *buffer, uint64_t value) {
    uint8_t bytes[UM_VARINT_MAX];
    buffer_append(buffer, bytes, (size_t)(um_varint_put(bytes, value) - bytes));
}

char *buffer_release(struct buffer *buffer) {
    char *const data = buffer->data ? buffer->data : copy_string("");
    *buffer = (struct buffer){0};
    return data;
}
