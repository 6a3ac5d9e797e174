/* Checks the options of `opledger profile`, and makes the folder for its traces. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cli/launch/profile.h"

enum {
    USUAL_STEPS = 5,
    /* A step is known only by its end, and the profiler needs the next one to warm up. */
    FEWEST_SKIPPED = 2,
    MOST_STEPS = 1000000000,
};

static int read_count(const invocation *call, option_id option, uint64_t least, int64_t *out)
{
    uint64_t count = (uint64_t)*out;
    if (option_number(call, option, least, &count))
        return EXIT_USAGE;
    if (count > MOST_STEPS)
        return complain(EXIT_USAGE, "--%s takes at most %d", option_infos[option].name, MOST_STEPS);
    *out = (int64_t)count;
    return 0;
}

static int read_slow_factor(const char *text, double *out)
{
    char *end;
    *out = strtod(text, &end);
    if (*out > 1 && *out < 1e6 && (!*end || !strcmp(end, "x")))
        return 0;
    return complain(EXIT_USAGE, "--when-slow takes a factor above 1, as in 1.3x; not '%s'", text);
}

int read_profile_options(board *settings, const invocation *call)
{
    const char *const *options = call->options, *step_on = options[OPTION_STEP_ON];
    if (!call->operand_count)
        return complain(EXIT_USAGE, "profile needs a command, as in: opledger profile -- python train.py");
    if (options[OPTION_OUTPUT] && (!*options[OPTION_OUTPUT] || is_standard_output(options[OPTION_OUTPUT])))
        return complain(EXIT_USAGE, "profile leaves standard output to the command; give -o the name of a folder");
    settings->steps = USUAL_STEPS;
    settings->stops = options[OPTION_STOP] != NULL;
    settings->waits = options[OPTION_WAIT] || options[OPTION_WHEN_SLOW];
    if (settings->stops && settings->waits)
        return complain(EXIT_USAGE, "--stop ends the job after one recording, so it cannot wait for more");
    if (options[OPTION_SKIP] && settings->waits && !options[OPTION_WHEN_SLOW])
        return complain(EXIT_USAGE, "--skip has no use with --wait, which records when `opledger remote capture` asks");
    if (step_on && (!*step_on || strlen(step_on) >= sizeof settings->step_on))
        return complain(EXIT_USAGE, "--step-on takes a glob of 1 to %zu bytes", sizeof settings->step_on - 1);
    snprintf(settings->step_on, sizeof settings->step_on, "%s", step_on ? step_on : "");
    if (read_count(call, OPTION_STEPS, 1, &settings->steps) ||
        read_count(call, OPTION_SKIP, FEWEST_SKIPPED, &settings->skip))
        return EXIT_USAGE;
    return options[OPTION_WHEN_SLOW] ? read_slow_factor(options[OPTION_WHEN_SLOW], &settings->slow_factor) : 0;
}

bool holds_files(const char *folder)
{
    DIR *listing = opendir(folder);
    bool has_file = false;
    for (const struct dirent *entry; listing && !has_file && (entry = readdir(listing));)
        has_file = entry->d_name[0] != '.';
    if (listing)
        closedir(listing);
    return has_file;
}

int make_trace_folder(trace_folder *out, const char *wanted)
{
    if (wanted) {
        snprintf(out->shown, sizeof out->shown, "%s", wanted);
        out->is_ours = !mkdir(out->shown, 0777);
    } else {
        time_t now = time(NULL);
        size_t length = strftime(out->shown, sizeof out->shown, "opledger-%Y%m%d-%H%M%S", localtime(&now));
        for (int number = 2; !(out->is_ours = !mkdir(out->shown, 0777)) && errno == EEXIST; number++)
            snprintf(out->shown + length, sizeof out->shown - length, "-%d", number);
    }
    char inside[sizeof out->shown + 2];
    snprintf(inside, sizeof inside, "%s/.", out->shown);
    if ((!out->is_ours && errno != EEXIST) || access(inside, W_OK) || !realpath(out->shown, out->absolute))
        return complain(EXIT_FAILED, "%s: cannot be the folder for the traces: %s; name another with -o", out->shown,
                        strerror(errno));
    if (holds_files(out->shown))
        return complain(EXIT_FAILED,
                        "%s: the folder holds files, which would be read with the new traces; name a new one",
                        out->shown);
    return 0;
}

int make_post_mortem_folder(board *settings, const char *wanted)
{
    _Static_assert(sizeof settings->post_mortem >= PATH_MAX, "realpath() may fill that many bytes");
    if (!wanted || ((!mkdir(wanted, 0777) || errno == EEXIST) && realpath(wanted, settings->post_mortem)))
        return 0;
    return complain(EXIT_FAILED, "%s: cannot be the folder for --post-mortem: %s; name another", wanted,
                    strerror(errno));
}
