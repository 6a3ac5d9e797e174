/* `describe json`: the tables of commands and options for programs. `opledger mcp` makes its tools from it. */
#include <stdio.h>

#include "cli/cli.h"

static void print_member(const char *before, const char *name, const char *words)
{
    printf("%s\"%s\": %s", before, name, words ? "\"" : "null");
    if (!words)
        return;
    for (const unsigned char *at = (const unsigned char *)words; *at; at++)
        printf(*at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    putchar('"');
}

static void print_command(const command *each)
{
    print_member("{", "name", each->name);
    printf(", \"is_view\": %s", each->run == run_view ? "true" : "false");
    print_member(", ", "operands", each->operands);
    print_member(", ", "brief", each->brief);
    print_member(", ", "details", each->details);
    print_member(", ", "examples", each->examples);
    printf(", \"options\": [");
    size_t printed = 0;
    for (option_id id = 0; id < OPTION_COUNT; id++)
        if (each->takes >> id & 1)
            printf("%s\"%s\"", printed++ ? ", " : "", option_infos[id].name);
    printf("]}");
}

void print_commands_as_json(void)
{
    print_member("{", "version", opl_version());
    printf(",\n\"commands\": [");
    for (const command *each = commands; each->name; each++) {
        printf("%s\n", each == commands ? "" : ",");
        print_command(each);
    }
    printf("],\n\"options\": [");
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        print_member(id ? ",\n{" : "\n{", "name", option_infos[id].name);
        print_member(", ", "value", option_infos[id].value);
        print_member(", ", "help", option_infos[id].help);
        putchar('}');
    }
    printf("]}\n");
}
