/* Prints `remote list` as a table, Markdown, CSV or JSON. The protocol allows no character in a name that would need
 * escaping. The columns about steps are there only when a job of `opledger profile` is among the programs. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/remote/remote.h"

typedef struct {
    char text[32];
} cell;

static cell number_or(bool is_known, int64_t number, const char *otherwise)
{
    cell out;
    if (is_known)
        snprintf(out.text, sizeof out.text, "%" PRId64, number);
    else
        snprintf(out.text, sizeof out.text, "%s", otherwise);
    return out;
}

static const char *functions_of(const program *one)
{
    return one->is_job ? "" : one->functions;
}

static void print_json(const program_list *list)
{
    printf("{\"schema\": 1, \"command\": \"remote\", \"rows\": [");
    for (size_t i = 0; i < list->count; i++) {
        const program *each = &list->items[i];
        printf("%s\n{\"pid\": %d, \"name\": \"%s\", \"functions\": \"%s\"", i ? "," : "", each->pid, each->name,
               functions_of(each));
        if (has_job(list))
            printf(", \"steps\": %s, \"step_ns\": %s", number_or(each->is_job, each->steps, "null").text,
                   number_or(each->step_ns > 0, each->step_ns, "null").text);
        printf("}");
    }
    printf("], \"notes\": []}\n");
}

static void print_csv(const program_list *list)
{
    printf("pid,name,functions%s\n", has_job(list) ? ",steps,step_ns" : "");
    for (size_t i = 0; i < list->count; i++) {
        const program *each = &list->items[i];
        const char *quote = strchr(functions_of(each), ',') ? "\"" : "";
        printf("%d,%s,%s%s%s", each->pid, each->name, quote, functions_of(each), quote);
        if (has_job(list))
            printf(",%s,%s", number_or(each->is_job, each->steps, "").text,
                   number_or(each->step_ns > 0, each->step_ns, "").text);
        printf("\n");
    }
}

static void print_screen(const program_list *list)
{
    if (!list->count) {
        printf("No program listens. One opts in with opl_remote_start(), or is started by `opledger record --wait` "
               "or\n`opledger profile --wait`.\n");
        return;
    }
    size_t width = strlen("name");
    for (size_t i = 0; i < list->count; i++)
        width = strlen(list->items[i].name) > width ? strlen(list->items[i].name) : width;
    printf("%7s  %-*s  %sfunctions\n", "pid", (int)width, "name", has_job(list) ? "   steps  recent step  " : "");
    for (size_t i = 0; i < list->count; i++) {
        const program *each = &list->items[i];
        cell recent = {"-"};
        if (each->step_ns > 0)
            snprintf(recent.text, sizeof recent.text, "%.1f ms", (double)each->step_ns / 1e6);
        printf("%7d  %-*s  ", each->pid, (int)width, each->name);
        if (has_job(list))
            printf("%8s  %11s  ", number_or(each->is_job, each->steps, "-").text, recent.text);
        printf("%s\n", *functions_of(each) ? each->functions : "-");
    }
}

/* A name may hold underscores, which Markdown would take for emphasis outside backticks. */
static void print_markdown(const program_list *list)
{
    printf("| pid | name | functions |%s\n|---:|---|---|%s\n", has_job(list) ? " steps | step_ns |" : "",
           has_job(list) ? "---:|---:|" : "");
    for (size_t i = 0; i < list->count; i++) {
        const program *each = &list->items[i];
        const char *tick = *functions_of(each) ? "`" : "";
        printf("| %d | `%s` | %s%s%s |", each->pid, each->name, tick, functions_of(each), tick);
        if (has_job(list))
            printf(" %s | %s |", number_or(each->is_job, each->steps, "").text,
                   number_or(each->step_ns > 0, each->step_ns, "").text);
        printf("\n");
    }
}

int print_programs(const program_list *list, const char *format)
{
    if (!format || !strcmp(format, "table"))
        print_screen(list);
    else if (!strcmp(format, "csv"))
        print_csv(list);
    else if (!strcmp(format, "markdown"))
        print_markdown(list);
    else
        print_json(list);
    return finish_output();
}
