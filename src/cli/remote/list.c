/* Prints `remote list` as a table, CSV or JSON. The protocol allows no character in a name that would need escaping. */
#include <stdio.h>
#include <string.h>

#include "cli/remote/remote.h"

static void print_json(const program_list *list)
{
    printf("{\"schema\": 1, \"command\": \"remote\", \"rows\": [");
    for (size_t i = 0; i < list->count; i++)
        printf("%s\n{\"pid\": %d, \"name\": \"%s\", \"functions\": \"%s\"}", i ? "," : "", list->items[i].pid,
               list->items[i].name, list->items[i].functions);
    printf("], \"notes\": []}\n");
}

static void print_csv(const program_list *list)
{
    printf("pid,name,functions\n");
    for (size_t i = 0; i < list->count; i++) {
        const program *each = &list->items[i];
        const char *quote = strchr(each->functions, ',') ? "\"" : "";
        printf("%d,%s,%s%s%s\n", each->pid, each->name, quote, each->functions, quote);
    }
}

static void print_screen(const program_list *list)
{
    if (!list->count) {
        printf("No program listens. One opts in with opl_remote_start().\n");
        return;
    }
    size_t width = strlen("name");
    for (size_t i = 0; i < list->count; i++)
        width = strlen(list->items[i].name) > width ? strlen(list->items[i].name) : width;
    printf("%7s  %-*s  functions\n", "pid", (int)width, "name");
    for (size_t i = 0; i < list->count; i++) {
        const program *each = &list->items[i];
        printf("%7d  %-*s  %s\n", each->pid, (int)width, each->name, *each->functions ? each->functions : "-");
    }
}

int print_programs(const program_list *list, const char *format)
{
    if (!format || !strcmp(format, "table"))
        print_screen(list);
    else if (!strcmp(format, "csv"))
        print_csv(list);
    else
        print_json(list);
    return finish_output();
}
