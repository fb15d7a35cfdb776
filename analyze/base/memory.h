/* Allocation for the analyzer. It never fails: without memory, it prints an error and exits. */
#ifndef UM_BASE_MEMORY_H
#define UM_BASE_MEMORY_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For the code that every event passes through: what is common in it, and what is rare. */
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))

/* Prints the cause, and exits. */
_Noreturn void out_of_resources(const char *cause);

/* Zeroed. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *copy_text(const char *text, size_t length) __attribute__((returns_nonnull));
char *copy_string(const char *string) __attribute__((returns_nonnull));

/* A growing array; zeroed is empty, and free(items) ends it. */
#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

void *vector_grow(void *items, size_t *capacity, size_t item_size) __attribute__((returns_nonnull));

#define VECTOR_PUSH(vector, ...)                                                      \
    do {                                                                              \
        if ((vector)->count == (vector)->capacity)                                    \
            (vector)->items =                                                         \
                vector_grow((vector)->items, &(vector)->capacity, ITEM_SIZE(vector)); \
        (vector)->items[(vector)->count++] = (__VA_ARGS__);                           \
    } while (0)
#define ITEM_SIZE(vector) sizeof(__typeof__(*(vector)->items))

/* qsort_r that accepts an empty, NULL array, and is quick on a sorted one. */
void sort(void *items, size_t count, size_t size,
          int (*compare)(const void *, const void *, void *), const void *context);
#define VECTOR_SORT(vector, compare, context) \
    sort((vector)->items, (vector)->count, ITEM_SIZE(vector), compare, context)

#endif
