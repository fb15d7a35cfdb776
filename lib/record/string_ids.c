#include "lib/record/string_ids.h"

#include "lib/base/hash.h"
#include "lib/record/id_table.h"

#include <stdlib.h>

static struct um_id_table strings = UM_ID_TABLE_INITIALIZER;

/* A cache that needs no lock. `check` is the hash XOR the id, so a half-written entry matches
 * nothing. */
enum { CACHE_SIZE = 1 << 13 };
static struct cached {
    _Atomic uint64_t check;
    _Atomic uint32_t id;
} cache[CACHE_SIZE];

struct um_string_key um_string_key_of(const char *string) {
    const size_t length = string ? strlen(string) : 0;
    return (struct um_string_key){{string, length}, length ? um_hash_bytes(0, string, length) : 0};
}

uint32_t um_string_key_id(const struct um_string_key *key) {
    if (key->text.length == 0)
        return 0;
    struct cached *const cached = &cache[key->hash % CACHE_SIZE];
    uint32_t id = cached->id;
    if (id == 0 || (cached->check ^ id) != key->hash) {
        struct um_event *const definition = UM_EVENT(0, STRING, string, .text = key->text);
        id = um_id_table_define(&strings, key->hash, definition, &definition->string.id);
        cached->check = key->hash ^ id;
        cached->id = id;
    }
    return id;
}

uint32_t um_string_id(const char *string) {
    const struct um_string_key key = um_string_key_of(string);
    return um_string_key_id(&key);
}

static char *put_utf8(char *out, uint32_t code) {
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        code = 0xfffd;
    int followers = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[followers] | code >> 6 * followers);
    while (followers-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * followers & 0x3f));
    return out;
}

char *um_string_from_wide(const wchar_t *wide) {
    char *const string = wide ? malloc(4 * wcslen(wide) + 1) : NULL;
    if (!string)
        return NULL;
    char *out = string;
    while (*wide)
        out = put_utf8(out, (uint32_t)*wide++);
    *out = '\0';
    return string;
}

void um_strings_forget(void) {
    if (strings.last_id)
        memset(cache, 0, sizeof cache);
    UM_ABANDON(strings);
    strings = (struct um_id_table)UM_ID_TABLE_INITIALIZER;
}
