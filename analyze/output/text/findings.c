#include "analyze/output/text/findings.h"

#include "analyze/base/units.h"
#include "analyze/model/site.h"
#include "analyze/output/report/verdict.h"
#include "analyze/output/text/rows.h"
#include "analyze/output/text/table.h"
#include "analyze/symbols/shorten.h"

#include <stdlib.h>
#include <string.h>

enum { ENTRIES_IN_FULL = 3, ENTRIES_SHOWN = 10, OTHERS_LISTED = 12 };

struct entry {
    VECTOR(const struct finding *) members; /* the first speaks for all */
    struct finding sum; /* only its cost and saving, and whether they are known */
    size_t place;
};

struct entries {
    VECTOR(struct entry) all;
};

static void join(struct entry *entry, const struct finding *finding) {
    struct finding *const sum = &entry->sum;
    VECTOR_PUSH(&entry->members, finding);
    /* Of arrays that evict one another, one carries the remedy for all. */
    if (finding->step_count > entry->members.items[0]->step_count) {
        memmove(entry->members.items + 1, entry->members.items,
                (entry->members.count - 1) * ITEM_SIZE(&entry->members));
        entry->members.items[0] = finding;
    }
    sum->cost_ns += finding->cost_ns;
    sum->has_cost &= finding->has_cost;
    sum->is_always_shown |= finding->is_always_shown;
    sum->saving.gpu_ns += finding->saving.gpu_ns;
    sum->saving.host_ns += finding->saving.host_ns;
    sum->saving.hidden_ns += finding->saving.hidden_ns;
    sum->saving.is_known |= finding->saving.is_known;
    sum->saving.is_bound |= finding->saving.is_bound;
}

static int compare_entries(const void *left, const void *right, void *context) {
    (void)context;
    const struct entry *const a = left;
    const struct entry *const b = right;
    const uint64_t a_ns = saving_likely_ns(&a->sum.saving);
    const uint64_t b_ns = saving_likely_ns(&b->sum.saving);
    return a_ns != b_ns ? COMPARE(b_ns, a_ns) : COMPARE(a->place, b->place);
}

static struct entries entries_of(const struct findings *findings) {
    struct entries entries = {0};
    struct map places = {0};
    for (size_t i = 0; i < findings->all.count; i++) {
        const struct finding *const finding = &findings->all.items[i];
        const uint64_t key =
            (uint64_t)(2 * finding->precedence + finding->is_secondary) << 32 | finding->variant;
        if (map_get(&places, key).number == 0) {
            VECTOR_PUSH(&entries.all, (struct entry){.sum.has_cost = true, .place = i});
            map_put_number(&places, key, entries.all.count);
        }
        join(&entries.all.items[map_get(&places, key).number - 1], finding);
    }
    map_finish(&places);
    VECTOR_SORT(&entries.all, compare_entries, NULL);
    return entries;
}

static void write_code(FILE *out, struct presentation presentation,
                       const struct advice_text *advice) {
    const char *code = buffer_string(&advice->code);
    if (advice->is_script)
        presentation.width = SIZE_MAX / 2;
    while (*code) {
        char *const line = copy_text(code, strcspn(code, "\n"));
        write_wrapped(out, &presentation, STYLE_CODE, "     ", line);
        code += strlen(line) + 1;
        free(line);
    }
}

/* A pool beside its own pieces would count them twice, so that entry gets no size. */
static void add_total_size(struct buffer *out, const struct profile *profile,
                           const struct entry *entry) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < entry->members.count; i++) {
        struct allocation_values values;
        profile_values(profile, TABLE_ALLOCATIONS, entry->members.items[i]->allocation, &values);
        if (values.traits & ALLOCATION_HAS_PIECES)
            return;
        bytes += values.size_bytes;
    }
    buffer_printf(out, " (%s in all)", bytes_text(bytes).text);
}

static void add_others(struct buffer *out, const struct report *report, const struct entry *entry) {
    const size_t count = entry->members.count;
    const size_t listed = count <= OTHERS_LISTED + 2 ? count : OTHERS_LISTED + 1;
    for (size_t i = 1; i < listed; i++) {
        const uint32_t allocation = entry->members.items[i]->allocation;
        buffer_add(out, i == 1 ? "The same goes for " : i + 1 == count ? " and " : ", ");
        buffer_add_short(out, allocation_label(report->profile, allocation),
                         name_width(&report->presentation, FINDING_NAME_WIDTH));
    }
    if (listed < count)
        buffer_printf(out, " and %s more", grouped_text(count - listed).text);
    const bool has_saving = entry->sum.saving.is_known;
    buffer_printf(out, has_saving ? ". Fixing these %s arrays" : ". That makes %s arrays",
                  grouped_text(count).text);
    add_total_size(out, report->profile, entry);
    buffer_add(out, has_saving ? " " : "; ");
    buffer_add_gain(out, &report->run, &entry->sum);
    buffer_add(out, ".");
}

static void write_entry(FILE *out, const struct report *report, const struct entry *entry,
                        size_t number, bool is_in_full) {
    const struct presentation *const presentation = &report->presentation;
    const struct finding *const finding = entry->members.items[0];
    struct buffer text = {0};
    char prefix[32];
    snprintf(prefix, sizeof prefix, "%zu. ", number);
    buffer_printf(&text, "%s (%s, ", buffer_string(&finding->headline), finding->id);
    buffer_add_gain(&text, &report->run, finding);
    buffer_add(&text, ").");
    write_wrapped(out, presentation, is_in_full ? STYLE_BOLD : STYLE_PLAIN, prefix, text.data);
    if (is_in_full)
        write_wrapped(out, presentation, STYLE_PLAIN, "   ", buffer_string(&finding->evidence));
    if (is_in_full && finding->quote)
        write_wrapped(out, presentation, STYLE_DIM, "   | ", finding->quote);
    buffer_truncate(&text, 0);
    if (entry->members.count > 1)
        add_others(&text, report, entry);
    write_wrapped(out, presentation, STYLE_PLAIN, "   ", buffer_string(&text));
    if (is_in_full && finding->advice.lead.size > 0) {
        buffer_truncate(&text, 0);
        buffer_printf(&text, "Try: %s", finding->advice.lead.data);
        write_wrapped(out, presentation, STYLE_PLAIN, "   ", text.data);
        write_code(out, *presentation, &finding->advice);
        write_wrapped(out, presentation, STYLE_PLAIN, "   ",
                      buffer_string(&finding->advice.alternatives));
    }
    buffer_finish(&text);
}

void write_findings(FILE *out, const struct report *report, const struct findings *findings) {
    const struct presentation *const presentation = &report->presentation;
    const bool is_clear = judge_run(report, findings).verdict == RUN_CLEAR;
    const size_t in_full = presentation->top ? presentation->top : is_clear ? 0 : ENTRIES_IN_FULL;
    const struct entries entries = entries_of(findings);
    size_t count = 0;
    size_t written = 0;
    size_t written_in_full = 0;
    bool follows_full = true;
    bool has_groups = false;
    for (size_t i = 0; i < entries.all.count; i++) {
        const struct entry *const entry = &entries.all.items[i];
        if (finding_is_minor(findings, &entry->sum, &report->view) ||
            (++count > MAX(in_full, ENTRIES_SHOWN) && !entry->sum.is_always_shown))
            continue;
        const bool is_in_full = written_in_full < in_full &&
                                (presentation->top || !entry->members.items[0]->is_secondary);
        if (is_in_full || follows_full)
            fputc('\n', out);
        write_entry(out, report, entry, ++written, is_in_full);
        written_in_full += is_in_full;
        follows_full = is_in_full;
        has_groups |= entry->members.count > 1;
    }
    struct buffer hint = {0};
    /* --top also limits the rows, which the hint must not cut. */
    if (count > written_in_full)
        buffer_printf(&hint, "--top %zu shows every finding in full. ",
                      MAX(count, rows_shown(report)));
    buffer_add(&hint, has_groups ? "--allocation NAME gives the findings of one array." : "");
    buffer_truncate(&hint, hint.size - (hint.size > 0 && !has_groups));
    write_wrapped(out, presentation, STYLE_DIM, "", buffer_string(&hint));
    buffer_finish(&hint);
    for (size_t i = 0; i < entries.all.count; i++)
        free(entries.all.items[i].members.items);
    free(entries.all.items);
}
