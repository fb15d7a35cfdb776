#include "analyze/cli/inputs.h"

#include "analyze/cli/terminal.h"
#include "analyze/input/files/gather.h"
#include "analyze/model/jobs.h"
#include "analyze/model/summary.h"

#include <fcntl.h>
#include <unistd.h>

static void describe_summary(struct input_list *list, struct input_file *summary) {
    const int file = open(summary->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    struct profile profile;
    profile_init(&profile, 0);
    const bool is_whole = summary_read(&profile, file, &(struct failure){0});
    for (uint32_t id = 1; is_whole && id <= profile_count(&profile, TABLE_PROCESSES); id++) {
        struct recording recording;
        if (recording_of_process(&profile, id, &recording))
            input_add_recording(list, summary, recording);
    }
    profile_finish(&profile);
    close(file);
}

bool inputs_init(struct input_list *inputs, char *const *paths, size_t count,
                 struct input_options options, struct failure *failure) {
    options.describe_summary = describe_summary;
    return gather_inputs(inputs, paths, count, &options, failure);
}

void mention_left_out(const struct input_list *inputs, bool mentions_runs) {
    struct failure line;
    for (size_t i = 0; i < inputs->skipped.count; i++) {
        failure_set(&line, "%s was skipped, and showed no log or trace: %s",
                    inputs->skipped.items[i].name, inputs->skipped.items[i].why);
        complain(line.text);
    }
    if (mentions_runs && inputs->other_runs.size > 0) {
        failure_set(&line, NOTE_OTHER_RUNS ": %s", inputs->other_runs.data);
        complain(line.text);
    }
}
