/* Turns text into the log's string ids. */
#ifndef UM_RECORD_STRING_IDS_H
#define UM_RECORD_STRING_IDS_H

#include "lib/record/thread.h"

#include <wchar.h>

/* Text with its hash, for names that are used again and again. */
struct um_string_key {
    struct um_text text;
    uint64_t hash;
};

struct um_string_key um_string_key_of(const char *string);

/* Call these inside um_enter. They give 0 for NULL or empty text, and when memory is short. */
uint32_t um_string_key_id(const struct um_string_key *key);
uint32_t um_string_id(const char *string);

/* UTF-8 whatever the locale, for the caller to free. NULL for NULL. */
char *um_string_from_wide(const wchar_t *wide);

void um_strings_forget(void);

#endif
