#include "lib/launch/arguments.h"

#include "lib/base/one_line.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    const char *name, *variable, *argument, *fallback, *help;
};

#define ENTRY(kind, field, name, variable, argument, fallback, help) \
    {name, variable, argument, fallback, help},
static const struct entry entries[] = {UM_OPTIONS(ENTRY)};

enum {
    ENTRY_COUNT = sizeof entries / sizeof *entries,
    FIRST_ENTRY = 256, /* getopt's codes, beyond the letters */
    CHECK = FIRST_ENTRY + ENTRY_COUNT,
    REPORT,
    VERSION,
};

static bool is_on_command_line[ENTRY_COUNT];

void um_complain(const char *format, ...) {
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    um_format_line(line, sizeof line, '?', format, arguments);
    va_end(arguments);
    fprintf(stderr, "um-record: %s\n", line);
}

static void print_option(const char *letter, const char *name, const char *argument,
                         const char *help, const char *fallback) {
    char words[64];
    snprintf(words, sizeof words, "%-3s --%s %s", letter, name, argument ? argument : "");
    printf("  %-31s %s", words, help);
    if (fallback)
        printf(" (default: %s)", fallback);
    putchar('\n');
}

static void print_help(void) {
    puts("usage: um-record [options] [--] PROGRAM [ARG...]\n"
         "       um-record --check\n\n"
         "Runs PROGRAM and records its Unified Memory traffic for um-report.\n");
    for (const struct entry *entry = entries; entry < entries + ENTRY_COUNT; entry++)
        print_option(entry == entries ? "-o," : "", entry->name, entry->argument, entry->help,
                     entry->fallback);
    print_option("", "report", NULL, "print the report when the program ends", NULL);
    print_option("", "check", NULL, "test whether this node yields Unified Memory events", NULL);
    print_option("", "version", NULL, "print the version", NULL);
    print_option("-h,", "help", NULL, "print this text", NULL);
    puts("\nEach recording option has a variable: --max-size is UMPROF_MAX_SIZE, and so on.");
}

static void complain_of_value(const char *option, const char *variable, const char *value,
                              const char *expected) {
    size_t index = 0;
    while (strcmp(entries[index].name, option) != 0)
        index++;
    const bool is_option = is_on_command_line[index];
    um_complain("%s%s: expected %s, not '%s'", is_option ? "--" : "", is_option ? option : variable,
                expected, value);
}

static bool is_negation(const char *name, const char *of) {
    return strncmp(name, "no-", strlen("no-")) == 0 && strcmp(name + strlen("no-"), of) == 0;
}

static void unset_opposite(const char *name) {
    for (const struct entry *other = entries; other < entries + ENTRY_COUNT; other++) {
        if (is_negation(name, other->name) || is_negation(other->name, name))
            unsetenv(other->variable);
    }
}

static void set_entry(size_t index) {
    if (optarg && !*optarg) {
        um_complain("--%s needs a value", entries[index].name);
        exit(UM_EXIT_USAGE);
    }
    is_on_command_line[index] = true;
    unset_opposite(entries[index].name);
    setenv(entries[index].variable, optarg ? optarg : "1", true);
}

static void read_options(int count, char **words, struct um_arguments *arguments) {
    struct option options[ENTRY_COUNT + 5] = {
        [ENTRY_COUNT] = {"check", no_argument, NULL, CHECK},
        {"report", no_argument, NULL, REPORT},
        {"version", no_argument, NULL, VERSION},
        {"help", no_argument, NULL, 'h'},
    };
    for (int i = 0; i < ENTRY_COUNT; i++)
        options[i] =
            (struct option){entries[i].name, entries[i].argument ? required_argument : no_argument,
                            NULL, FIRST_ENTRY + i};
    words[0] = "um-record"; /* for getopt's messages */
    for (int code; (code = getopt_long(count, words, "+ho:", options, NULL)) != -1;) {
        if (code == 'h') {
            print_help();
            exit(0);
        } else if (code == VERSION) {
            puts("um-record " UMPROF_VERSION);
            exit(0);
        } else if (code == '?') {
            exit(UM_EXIT_USAGE);
        } else if (code == CHECK) {
            arguments->should_check = true;
        } else if (code == REPORT) {
            arguments->should_report = true;
        } else {
            set_entry(code == 'o' ? 0 : (size_t)code - FIRST_ENTRY);
        }
    }
}

struct um_arguments um_arguments_parse(int count, char **words) {
    struct um_arguments arguments = {0};
    read_options(count, words, &arguments);
    if (!um_options_read(&arguments.options, complain_of_value))
        exit(UM_EXIT_USAGE);
    arguments.program = words + optind;
    if (arguments.should_check == (optind < count)) {
        um_complain(arguments.should_check ? "--check takes no program"
                                           : "no program to run; see um-record --help");
        exit(UM_EXIT_USAGE);
    }
    return arguments;
}
