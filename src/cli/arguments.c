/* Splits the command line into a command, options and operands. Options may stand anywhere before `--`. The first
 * operand names the command if it can; otherwise the command is the default one. */
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"

static const command *find_command(const char *name)
{
    for (const command *each = commands; each->name; each++)
        if (!strcmp(each->name, name))
            return each;
    return NULL;
}

static option_id find_option(const char *argument, size_t length)
{
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        const option_info *info = &option_infos[id];
        if (argument[1] == '-' ? strlen(info->name) == length - 2 && !strncmp(info->name, argument + 2, length - 2)
                               : length == 2 && argument[1] == info->letter)
            return id;
    }
    return OPTION_COUNT;
}

/* Takes the option at argv[*at], and its value. */
static int take_option(invocation *call, int argc, char **argv, int *at)
{
    const char *argument = argv[*at];
    size_t length = argument[1] == '-' ? strcspn(argument, "=") : 2;
    const char *attached = argument[length] ? argument + length + (argument[1] == '-') : NULL;
    option_id id = find_option(argument, length);
    if (id == OPTION_COUNT || (attached && !option_infos[id].value))
        return complain(EXIT_USAGE, "unknown option '%s'; see `opledger --help`", argument);
    if (option_infos[id].value && !attached && *at + 1 == argc)
        return complain(EXIT_USAGE, "%s needs a value: %s", argument, option_infos[id].help);
    call->options[id] = !option_infos[id].value ? "" : attached ? attached : argv[++*at];
    repeated_option *values = id == OPTION_SPEEDUP  ? &call->speedups
                              : id == OPTION_REMOVE ? &call->removals
                              : id == OPTION_FIX    ? &call->fixes
                                                    : NULL;
    if (values && values->count == MOST_REPEATS)
        return complain(EXIT_USAGE, "--%s can be given %d times at most; a glob picks many at once",
                        option_infos[id].name, MOST_REPEATS);
    if (values)
        values->at[values->count++] = call->options[id];
    return 0;
}

static int check_options(const invocation *call)
{
    uint64_t takes = call->command->takes | TAKES(HELP) | TAKES(VERSION);
    for (option_id id = 0; id < OPTION_COUNT; id++)
        if (call->options[id] && !(takes >> id & 1))
            return complain(EXIT_USAGE, "%s has no --%s; see `opledger %s --help`", call->command->name,
                            option_infos[id].name, call->command->name);
    const char *format = call->options[OPTION_FORMAT];
    if (format && strcmp(format, "table") != 0 && strcmp(format, "csv") != 0 && strcmp(format, "json") != 0 &&
        strcmp(format, "markdown") != 0)
        return complain(EXIT_USAGE, "--format takes table, markdown, csv or json; not '%s'", format);
    return 0;
}

static bool exists(const char *path)
{
    return !strcmp(path, "-") || !access(path, F_OK);
}

/* Whether the first operand, which is the name of `named`, stands for the file or folder of that name. */
static bool name_is_path(const invocation *call, const command *named, bool has_dashes)
{
    bool is_alone = call->operand_count == 1;
    for (option_id id = 0; id < OPTION_COUNT; id++)
        is_alone &= !call->options[id];
    if (named->yields == YIELDS_NEVER || (named->yields == YIELDS_UNLESS_ALONE && is_alone) ||
        (call->operand_count > 1 && (named->yields == YIELDS_WHEN_ALONE || has_dashes)))
        return false;
    for (option_id id = 0; id < OPTION_COUNT; id++)
        if (call->options[id] && !(commands[0].takes >> id & 1))
            return false;
    for (size_t at = 0; at < call->operand_count; at++)
        if (!exists(call->operands[at]))
            return false;
    return true;
}

static void take_command(invocation *call, bool has_dashes)
{
    const command *named = find_command(call->operands[0]);
    if (!named || name_is_path(call, named, has_dashes))
        return;
    call->command = named;
    call->command_was_named = true;
    call->operands++;
    call->operand_count--;
    /* This line once read the file as well, so the change of meaning is not left unsaid. */
    if ((named->yields == YIELDS_UNLESS_ALONE || (named->yields == YIELDS_WHEN_ALONE && call->operand_count)) &&
        exists(named->name))
        complain(0, "'%s' is taken as the command; write ./%s for the file or folder", named->name, named->name);
}

int parse_arguments(invocation *call, int argc, char **argv)
{
    *call = (invocation){.command = commands, .operands = (const char *const *)argv + 1};
    bool has_dashes = false, may_name_command = false;
    int status = 0;
    for (int at = 1; at < argc; at++) {
        if (!has_dashes && !strcmp(argv[at], "--")) {
            has_dashes = true;
        } else if (!has_dashes && argv[at][0] == '-' && argv[at][1]) {
            /* The rest is still read, since a later --format says how the error is wanted. */
            status |= take_option(call, argc, argv, &at);
        } else if (!has_dashes && !call->operand_count && !strcmp(argv[at], "help")) {
            call->options[OPTION_HELP] = "";
        } else {
            may_name_command |= !has_dashes;
            argv[1 + call->operand_count++] = argv[at];
        }
    }
    if (may_name_command)
        take_command(call, has_dashes);
    if (status)
        return status;
    /* A bare word that is no file, with a path after it, was meant as a command. */
    if (!call->command_was_named && call->operand_count > 1 && !strpbrk(call->operands[0], "./-") &&
        !exists(call->operands[0]))
        return complain(EXIT_USAGE, "'%s' is neither a command nor a file; see `opledger --help`", call->operands[0]);
    return check_options(call);
}
