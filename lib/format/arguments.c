#include "lib/format/arguments.h"

#include <ctype.h>
#include <string.h>

/* What stands between the words of a command line, or of a list of them. */
#define SEPARATORS " \t\n,;'\"[]"

enum { KEY_LETTERS_MAX = 128 };

static bool ends_with(const char *text, size_t length, const char *end) {
    return length >= strlen(end) && memcmp(text + length - strlen(end), end, strlen(end)) == 0;
}

/* "Command Line", "adiak.cmdline" and "argv[1]" all count. */
static bool names_command_line(const char *key) {
    static const char *const endings[] = {"cmdline",  "commandline", "command",
                                          "cmd",      "argv",        "args",
                                          "argument", "arguments",   "invocation"};
    char letters[KEY_LETTERS_MAX];
    size_t count = 0;
    for (; *key && count < sizeof letters; key++) {
        if (isalpha((unsigned char)*key))
            letters[count++] = (char)tolower((unsigned char)*key);
    }
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        if (ends_with(letters, count, endings[i]))
            return true;
    }
    return false;
}

static bool is_option(const char *word) {
    return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1]));
}

/* The next place from `from` on where `word` stands in `text` whole, or ends a path; or NULL. */
static const char *find_word(const char *text, const char *from, const char *word, size_t length) {
    for (; length > 0 && (from = memmem(from, strlen(from), word, length)); from++) {
        if ((from == text || strchr(SEPARATORS "/=", from[-1])) && strchr(SEPARATORS, from[length]))
            return from;
    }
    return NULL;
}

/* "lulesh 2.0" is a title, but "./lulesh 2.0" and "lulesh -s 2" are commands. */
static bool runs_program(const char *value, const char *name, size_t length,
                         const char *arguments) {
    for (const char *at = value; (at = find_word(value, at, name, length)); at++) {
        const char *const next = at + length + strspn(at + length, SEPARATORS);
        if (*next && ((at > value && at[-1] == '/') || is_option(next) ||
                      find_word(next, next, arguments, strcspn(arguments, " ")) == next))
            return true;
    }
    return false;
}

/* A plain word does not count, since "mesh" may well be 64 after --mesh 64. */
static bool holds_option(const char *value, const char *arguments) {
    for (const char *word = arguments; *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        if ((is_option(word) || memchr(word, '=', length)) && find_word(value, value, word, length))
            return true;
        word += length;
    }
    return strchr(arguments, ' ') && strstr(value, arguments);
}

bool um_repeats_arguments(const char *key, const char *value, const char *command,
                          size_t program_bytes) {
    const char *const end = command + program_bytes;
    const char *const slash = memrchr(command, '/', program_bytes);
    const char *const name = slash ? slash + 1 : command;
    const char *const arguments = end + strspn(end, " ");
    return *value && (names_command_line(key) || holds_option(value, arguments) ||
                      runs_program(value, name, (size_t)(end - name), arguments));
}
