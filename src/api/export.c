/* The calls that write a file, and SQL. */
#include <sys/stat.h>

#include "api/asking.h"

static const struct export_entry {
    const char *name;
    void (*write)(export_target *to, const question *question);
} exports[] = {
    {"perfetto", export_perfetto}, {"chrome", export_chrome}, {"folded", export_folded}, {"sqlite", export_sqlite},
    {"xlsx", export_xlsx},         {"tvm", export_tvm},       {"html", export_report},   {"digest", export_digest},
};

typedef struct {
    const char *format, *path;
} export_call;

static const struct export_entry *find_export(arena *scratch, const char *format)
{
    text choices = {.arena = scratch};
    for (size_t i = 0; i < COUNT_OF(exports); i++) {
        if (!strcmp(exports[i].name, format))
            return &exports[i];
        text_printf(&choices, "%s%s", i ? ", " : "", exports[i].name);
    }
    fail(FAIL_USAGE, "--to takes %s; not '%s'", text_string(&choices), format);
}

void refuse_if_input(const opl_run *session, const char *path)
{
    struct stat target, labels;
    if (stat(path, &target))
        return;
    bool is_input = session->labels_from && !stat(session->labels_from, &labels) && labels.st_dev == target.st_dev &&
                    labels.st_ino == target.st_ino;
    /* A file that merely lies in a folder of traces, such as an earlier report, is none. */
    for (size_t at = 0; at < session->inputs.count; at++)
        is_input |= session->inputs.at[at].device == target.st_dev && session->inputs.at[at].inode == target.st_ino &&
                    session_uses_input(session, at);
    EACH(dropped, &session->unread_forms)
        is_input |= dropped->device == target.st_dev && dropped->inode == target.st_ino;
    if (is_input)
        fail(FAIL_INPUT, "%s: this is an input, and inputs are never changed; choose another output", path);
}

const char *session_title(arena *owner, const opl_run *session)
{
    slice path = slice_of(session->first_path);
    while (path.length > 1 && slice_ends(path, "/"))
        path.length--;
    return file_name_of(arena_copy(owner, path.at, path.length));
}

export_target start_export(asking *call, const char *path)
{
    output_file *file = output_file_open(&call->scratch, path);
    return (export_target){{{.arena = &call->scratch}, output_file_write, file},
                           file,
                           call->answer->rows,
                           session_title(&call->scratch, call->session)};
}

void finish_export(const asking *call, export_target *target)
{
    refuse_if_input(call->session, target->file->path);
    output_flush(&target->out);
    output_file_commit(target->file);
}

static void write_export(asking *call)
{
    const export_call *wanted = call->argument;
    const struct export_entry *entry = find_export(&call->scratch, wanted->format);
    call->answer->rows = table_new(&call->answer->arena, "export");
    export_target target = start_export(call, wanted->path);
    question question = call->question;
    question.answer = &call->scratch;
    entry->write(&target, &question);
    finish_export(call, &target);
}

opl_status opl_export(opl_table **out, opl_run *run, const char *format, const char *path, const opl_query *query,
                      opl_error *error)
{
    return answer_with(
        out, &(asking){.session = run, .given = query, .body = write_export, .argument = &(export_call){format, path}},
        error);
}

static void run_sql(asking *call)
{
    call->answer->rows = answer_sql(&call->question, call->argument);
    screen painted;
    if (start_screen(call, &painted)) {
        draw_table(&painted, call->answer->rows, &(table_look){0});
        keep_screen(call, &painted);
    }
}

opl_status opl_sql(opl_table **out, opl_run *run, const char *statement, const opl_query *query, opl_error *error)
{
    return answer_with(out, &(asking){.session = run, .given = query, .body = run_sql, .argument = statement}, error);
}
