/* What --help prints, from the tables of commands and options. */
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"

static void print_options(uint64_t takes)
{
    printf("\nOptions:\n");
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        const option_info *info = &option_infos[id];
        if (!(takes >> id & 1))
            continue;
        char spelling[48];
        snprintf(spelling, sizeof spelling, "--%s %s", info->name, info->value ? info->value : "");
        printf(info->letter ? "  -%c, " : "      ", info->letter);
        printf("%-22s %s\n", spelling, info->help);
    }
}

static void print_examples(const char *examples)
{
    printf("\nExamples:\n");
    for (const char *line = examples; *line;) {
        size_t length = strcspn(line, "\n");
        printf("  %.*s\n", (int)length, line);
        line += length + (line[length] != '\0');
    }
}

static void print_overview(void)
{
    printf("opledger tells where a training or inference step's time went.\n\n"
           "Usage: opledger [COMMAND] [OPTIONS] PATH...\n\n"
           "A PATH is a profile, plain or compressed, a folder of them, or - for standard input.\n");
    for (const command *each = commands; each->name; each++) {
        if (each == commands || strcmp(each->group, each[-1].group) != 0)
            printf("\n%s:\n", each->group);
        printf("  %-12s %s\n", each->name, each->brief);
    }
    print_options(TAKES_USUAL | TAKES(HELP) | TAKES(VERSION));
    print_examples("opledger trace.json.gz\nopledger layers --rank 0 traces/\nopledger ops --by shapes --format csv "
                   "trace.json.gz\n"
                   "opledger layers --help");
}

int print_help(const invocation *call)
{
    const command *chosen = call->command;
    if (call->command_was_named) {
        printf("opledger %s: %s\n\nUsage: opledger %s [OPTIONS] %s\n\n%s\n", chosen->name, chosen->brief, chosen->name,
               chosen->operands, chosen->details);
        print_options(chosen->takes | TAKES(HELP));
        print_examples(chosen->examples);
    } else {
        print_overview();
    }
    return finish_output();
}
