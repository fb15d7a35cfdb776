#include "analyze/input/import/nsys_coverage.h"

#include "lib/format/arguments.h"

#include <string.h>

#define EXPORT_AGAIN "Export it again with nsys export -t sqlite and no"

/* What holds for all processes of a trace. */
struct survey {
    struct importer *importer;
    const struct nsys_capture *capture;
    uint32_t seen, implied; /* counters, as in struct import_process */
};

/* The first of the phrases that the message holds, or NULL. */
static const char *phrase_in(const char *message, const char *const *phrases) {
    while (*phrases && !strcasestr(message, *phrases))
        phrases++;
    return *phrases;
}

/* The phrase by which a message reports lost records, or NULL. Losses of CPU samples or of the
 * kernel's trace are ignored, as no figure comes from them. */
static const char *loss_in(const char *message) {
    static const char *const losses[] = {
        "fetch failed", "not all cuda",  "not all nvtx", "cupti events dropped",
        "cupti couldn", "cupti dropped", "were lost",    NULL};
    static const char *const others[] = {"sampling rate", "ftrace", NULL};
    return phrase_in(message, others) ? NULL : phrase_in(message, losses);
}

static const char *refusal_in(const char *message) {
    static const char *const refusals[] = {"not supported", "cannot be traced", NULL};
    return strcasestr(message, "unified memory") ? phrase_in(message, refusals) : NULL;
}

/* A message that may repeat the command line is cut down to the words that matter. */
static void add_quote(struct buffer *out, const struct nsys_capture *capture, const char *message,
                      const char *phrase) {
    const char *const command = buffer_string(&capture->command);
    if (strstr(message, " -") || strstr(message, "./") ||
        um_repeats_arguments("", message, command, strnlen(command, capture->program_bytes)))
        buffer_printf(out, "\"... %.*s ...\"", (int)strlen(phrase), strcasestr(message, phrase));
    else
        buffer_printf(out, "\"%s\"", message);
}

/* A message about no known process may be about any. */
static void import_diagnostics(struct importer *importer, const struct nsys_capture *capture) {
    sqlite3_stmt *const rows =
        database_select(&importer->database, NSYS_DIAGNOSTICS, "text, globalPid?", "");
    while (database_next(&importer->database, rows)) {
        const char *const message = column_string(rows, 0);
        const bool is_refusal = refusal_in(message);
        const char *const phrase = is_refusal ? refusal_in(message) : loss_in(message);
        if (!phrase)
            continue;
        const struct import_process *const subject =
            nsys_known_process(importer, column_u64(rows, 1));
        struct buffer text = {0};
        buffer_add(&text, "Nsight Systems reported ");
        add_quote(&text, capture, message, phrase);
        buffer_printf(&text, ", so figures may be too low. %s",
                      is_refusal ? "Try um-record --check on that node."
                                 : "Record again; let the program end by itself.");
        for (size_t i = 0; i < importer->processes.count; i++) {
            struct import_process *const process = importer->processes.items[i];
            if (subject && process != subject)
                continue;
            process->is_refused |= is_refusal;
            import_note(process, is_refusal ? UM_NOTE_COUNTERS_UNAVAILABLE : UM_NOTE_DROPPED,
                        text.data);
        }
        buffer_finish(&text);
    }
}

static enum nsys_table state_of(const struct survey *survey, const char *table) {
    return nsys_table_state(survey->capture, &survey->importer->database, table);
}

/* Whether the export lacks a table that the recording may have had rows for. If the export does not
 * say which tables were left out, there must be some sign of such rows. */
static bool lacks(const struct survey *survey, const char *table, enum nsys_switch option,
                  bool is_expected) {
    const enum nsys_table state = state_of(survey, table);
    return option != SWITCH_OFF &&
           (state == NSYS_LEFT_OUT ||
            (state == NSYS_EMPTY_OR_LEFT_OUT && (is_expected || option == SWITCH_ON)));
}

static void note_export(const struct survey *survey, struct import_process *process) {
    const enum nsys_switch *const switches = survey->capture->switches;
    const struct {
        const char *table, *content;
        enum nsys_switch option;
        bool is_expected;
    } needed[] = {
        {NSYS_COPIES, "migrations", SWITCH_UNKNOWN, true},
        {NSYS_CPU_FAULTS, "CPU faults", switches[OPTION_CPU_FAULTS], false},
        {NSYS_GPU_FAULTS, "GPU faults", switches[OPTION_GPU_FAULTS], false},
        {NSYS_ALLOCATIONS, "allocations", switches[OPTION_ALLOCATIONS], false},
        {NSYS_KERNELS, "kernels", SWITCH_UNKNOWN, process->has_launches && !process->has_kernels},
        {NSYS_MEMSETS, "memsets", SWITCH_UNKNOWN, false},
        {NSYS_CALLS, "CUDA calls", SWITCH_UNKNOWN, process->has_kernels},
        {NSYS_NVTX, "NVTX ranges", switches[OPTION_NVTX], false},
        {NSYS_STRINGS, "names", SWITCH_UNKNOWN, true},
        {NSYS_DIAGNOSTICS, "reports of lost records", SWITCH_UNKNOWN, false},
    };
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        if (lacks(survey, needed[i].table, needed[i].option, needed[i].is_expected))
            buffer_printf(&text, "%s%s", text.size ? ", " : "The export lacks the tables for ",
                          needed[i].content);
    }
    if (text.size > 0) {
        buffer_add(&text, ". " EXPORT_AGAIN " --tables.");
        import_note(process, UM_NOTE_UNREAD_INPUT, text.data);
    }
    buffer_finish(&text);
    if (survey->capture->is_cut_in_time)
        import_note(process, UM_NOTE_UNREAD_INPUT,
                    "The export holds only some periods of the run. " EXPORT_AGAIN
                    " --times, and choose a period with um-report --time.");
    else if (process->has_launches && !process->has_kernels &&
             state_of(survey, NSYS_KERNELS) == NSYS_EXPORTED)
        import_note(process, UM_NOTE_DROPPED,
                    "Kernels were launched, but the trace holds none, so other records may be "
                    "missing too. Record again, with an nsys as new as the driver.");
}

/* Whether Unified Memory could not be traced on this platform. Any record proves that it could. */
static bool is_blind(const struct survey *survey, struct import_process *process) {
    const struct nsys_capture *const capture = survey->capture;
    if (process->is_refused)
        return process->seen == 0;
    const char *const platform = capture->blind_platform               ? capture->blind_platform
                                 : capture->lacks_fault_support        ? "no page faults"
                                 : survey->importer->has_no_gpu_memory ? "an integrated GPU"
                                                                       : NULL;
    if (!platform || survey->seen != 0)
        return false;
    struct buffer text = {0};
    buffer_printf(&text,
                  "This platform (%s) may make no Unified Memory records, and the trace has none, "
                  "so nothing was measured. Record on Linux with a discrete GPU.",
                  platform);
    import_note(process, UM_NOTE_COUNTERS_UNAVAILABLE, text.data);
    buffer_finish(&text);
    return true;
}

/* Decides whether faults were measured. An empty table is no evidence, since nsys export
 * --lazy=false makes every table. */
static void settle_faults(const struct survey *survey, struct import_process *process,
                          enum um_counter kind) {
    const bool is_cpu = kind == UM_COUNTER_CPU_FAULT;
    const struct nsys_capture *const capture = survey->capture;
    const char *const table = is_cpu ? NSYS_CPU_FAULTS : NSYS_GPU_FAULTS;
    const enum nsys_switch option =
        capture->switches[is_cpu ? OPTION_CPU_FAULTS : OPTION_GPU_FAULTS];
    if (lacks(survey, table, option, false))
        return;
    const bool is_supported = !capture->lacks_fault_support && !capture->blind_platform;
    const bool is_contradicted = survey->implied >> kind & 1;
    if (survey->seen >> kind & 1 ||
        (option == SWITCH_ON && is_supported && !is_contradicted && !process->is_refused)) {
        process->counters |= 1U << kind;
        return;
    }
    struct buffer text = {0};
    buffer_add(&text, is_cpu ? "CPU faults were not recorded."
                             : "GPU faults were not recorded, so there are no stall times.");
    if (!is_supported || (option == SWITCH_ON && process->is_refused))
        buffer_add(&text, " Nsight Systems cannot trace them on this platform.");
    else if (option == SWITCH_ON)
        buffer_add(&text, " Tracing them was on, but missed those that caused migrations.");
    else
        buffer_printf(&text, " Add --cuda-um-%s-page-faults=true to nsys profile.",
                      is_cpu ? "cpu" : "gpu");
    import_note(process, UM_NOTE_NOT_RECORDED, text.data);
    buffer_finish(&text);
}

static void settle_allocations(const struct survey *survey, struct import_process *process) {
    const enum nsys_switch option = survey->capture->switches[OPTION_ALLOCATIONS];
    const bool has_addresses = process->features & UM_FEATURE_ADDRESSES;
    if (process->features & UM_FEATURE_ALLOCATIONS ||
        lacks(survey, NSYS_ALLOCATIONS, option, false))
        return;
    /* Memory that was allocated before the capture began has no record. */
    if (option == SWITCH_ON && process->seen == 0)
        return;
    struct buffer text = {0};
    buffer_printf(
        &text, "Allocations were not recorded%s. %s",
        has_addresses ? ": a row is a range of touched addresses, and may span several arrays" : "",
        option == SWITCH_ON ? "Start the capture before the program allocates."
                            : "Add --cuda-memory-usage=true to nsys profile.");
    import_note(process, UM_NOTE_NOT_RECORDED, text.data);
    buffer_finish(&text);
}

static void settle(const struct survey *survey, struct import_process *process) {
    note_export(survey, process);
    if ((survey->capture->blind_platform || survey->capture->lacks_fault_support) &&
        !(survey->seen >> UM_COUNTER_GPU_FAULT & 1))
        import_property(process, UM_PROPERTY_NO_CONCURRENT_ACCESS, "1");
    if (is_blind(survey, process))
        return;
    if (state_of(survey, NSYS_COPIES) == NSYS_EXPORTED)
        process->counters |= MIGRATION_COUNTERS;
    const bool has_migrations = process->seen & MIGRATION_COUNTERS;
    if (has_migrations && !(process->features & UM_FEATURE_ADDRESSES))
        import_note(process, UM_NOTE_NOT_RECORDED,
                    "Migrations in this trace have no addresses, so none can be attributed. Record "
                    "with Nsight Systems 2021.5 or later.");
    if (has_migrations && !process->has_causes)
        import_note(
            process, UM_NOTE_NOT_RECORDED,
            "Migrations in this export have no causes. Export it again with a current nsys.");
    settle_allocations(survey, process);
    settle_faults(survey, process, UM_COUNTER_CPU_FAULT);
    settle_faults(survey, process, UM_COUNTER_GPU_FAULT);
}

void nsys_settle_coverage(struct importer *importer, const struct nsys_capture *capture) {
    struct survey survey = {.importer = importer, .capture = capture};
    for (size_t i = 0; i < importer->processes.count; i++) {
        survey.seen |= importer->processes.items[i]->seen;
        survey.implied |= importer->processes.items[i]->implied;
    }
    import_diagnostics(importer, capture);
    for (size_t i = 0; i < importer->processes.count; i++)
        settle(&survey, importer->processes.items[i]);
    if (importer->processes.count == 0 && state_of(&survey, NSYS_CALLS) != NSYS_EXPORTED)
        importer->advice_if_empty = "export it again with no --tables, or record it with nsys "
                                    "profile --trace=cuda,nvtx";
}
