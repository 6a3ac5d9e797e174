/* The calls that write a file, and SQL. */
#include <sys/stat.h>
#include <unistd.h>

#include "api/excerpts.h"
#include "api/question_call.h"
#include "api/replacing.h"
#include "io/source.h"
#include "report/report.h"
#include "views/memory/memory.h"

static const struct export_entry {
    const char *name;
    void (*write)(export_target *to, const question *question);
    file_kind kind;
    void (*write_page)(export_target *to, const question *question, const excerpts *kept); /* Instead of `write`. */
} exports[] = {
    {"perfetto", export_perfetto, FILE_NO_PROFILE, NULL}, {"chrome", export_chrome, FILE_CHROME_EXPORT, NULL},
    {"folded", export_folded, FILE_NO_PROFILE, NULL},     {"sqlite", export_sqlite, FILE_SQLITE_EXPORT, NULL},
    {"xlsx", export_xlsx, FILE_NO_PROFILE, NULL},         {"tvm", export_tvm, FILE_TVM_EXPORT, NULL},
    {"html", NULL, FILE_NO_PROFILE, write_report},        {"timeline", NULL, FILE_NO_PROFILE, write_timeline_page},
    {"digest", export_digest, FILE_DIGEST, NULL},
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

static bool is_same_file(const input_file *input, const struct stat *target)
{
    struct stat redirected;
    if (!strcmp(input->path, STANDARD_INPUT))
        return !fstat(STDIN_FILENO, &redirected) && S_ISREG(redirected.st_mode) &&
               redirected.st_dev == target->st_dev && redirected.st_ino == target->st_ino;
    return input->device == target->st_dev && input->inode == target->st_ino;
}

void refuse_if_input(const opl_run *handle, const char *path)
{
    struct stat target, labels;
    if (!strcmp(path, STANDARD_OUTPUT) || stat(path, &target))
        return;
    bool is_input = handle->labels_from && !stat(handle->labels_from, &labels) && labels.st_dev == target.st_dev &&
                    labels.st_ino == target.st_ino;
    /* A file that merely lies in a folder of traces, such as an earlier report, is none. */
    for (size_t at = 0; at < handle->inputs.count; at++)
        is_input |= is_same_file(&handle->inputs.at[at], &target) && pipeline_uses_input(handle, at);
    EACH(dropped, &handle->unread_forms)
        is_input |= is_same_file(dropped, &target);
    if (is_input)
        fail(FAIL_INPUT, "%s: this is an input, and inputs are never changed; choose another output", path);
}

const char *run_title(arena *owner, const opl_run *handle)
{
    slice path = slice_of(handle->first_path);
    while (path.length > 1 && slice_ends(path, "/"))
        path.length--;
    return file_name_of(arena_copy(owner, path.at, path.length));
}

static export_target start_export_of(question_call *call, const char *path, file_kind kind)
{
    const char *reason = reason_to_keep(&call->scratch, path, kind);
    if (reason) {
        refuse_if_input(call->handle, path); /* the plainer message, where both hold */
        fail(FAIL_INPUT, "%s", reason);
    }
    output_file *file = output_file_open(&call->scratch, path);
    call->handle->cannot_answer_again = file->in_place;
    return (export_target){.out = {{.arena = &call->scratch}, output_file_write, file},
                           .file = file,
                           .notes = call->answer->rows,
                           .title = run_title(&call->scratch, call->handle),
                           .has_several_inputs = call->handle->inputs.count > 1};
}

export_target start_export(question_call *call, const char *path)
{
    return start_export_of(call, path, FILE_NO_PROFILE);
}

void finish_export(const question_call *call, export_target *target)
{
    /* Only now is it known which of a folder's files were read as traces. */
    if (!target->file->in_place)
        refuse_if_input(call->handle, target->file->path);
    output_flush(&target->out);
    output_file_commit(target->file);
}

/* An empty file would pass for a result, and replace one. */
static void refuse_empty_selection(const question_call *call, const export_target *target)
{
    const question *question = &call->question;
    const selection *chosen = &question->chosen;
    bool takes_whole_ranks =
        !selects_some_steps(chosen) && !selects_some_work(chosen) && !call->handle->link_options.has_window;
    if (takes_whole_ranks && !chosen->ranks.count)
        return;
    if (has_only_snapshots(question, 0) && table_rows(memory_view.tabulate(question)))
        return;
    bool has_rank = false;
    EACH(one, &question_run(question, 0)->digests)
        has_rank |= selects_digest(chosen, *one);
    if (!has_rank || !(takes_whole_ranks || target->has_spans || question_rollup(question, 0, 0, OF_ALL)->groups.count))
        fail(FAIL_USAGE,
             "nothing matches the selection, so %s was not written; `opledger steps` and `opledger layers` show what "
             "there is",
             target->file->path);
}

static void write_export(question_call *call)
{
    const export_call *wanted = call->argument;
    const struct export_entry *entry = find_export(&call->scratch, wanted->format);
    call->answer->rows = table_new(&call->answer->arena, "export");
    export_target target = start_export_of(call, wanted->path, entry->kind);
    question question = call->question;
    question.answer = &call->scratch;
    call->handle->question_takes_snapshots = entry->write_page == write_report;
    if (entry->write_page)
        entry->write_page(&target, &question, keep_excerpts_of(call->handle, &question));
    else
        entry->write(&target, &question);
    refuse_empty_selection(call, &target);
    finish_export(call, &target);
}

opl_status opl_export(opl_table **out, opl_run *run, const char *format, const char *path, const opl_query *query,
                      opl_error *error)
{
    return answer_question(
        out,
        &(question_call){.handle = run, .given = query, .body = write_export, .argument = &(export_call){format, path}},
        error);
}

static void run_sql(question_call *call)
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
    return answer_question(out, &(question_call){.handle = run, .given = query, .body = run_sql, .argument = statement},
                           error);
}
