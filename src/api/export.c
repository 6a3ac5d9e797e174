#include <sys/stat.h>

#include "api/asking.h"
#include "io/output_file.h"
#include "write/exports.h"

static const struct export_entry {
    const char *name;
    void (*write)(output *to, const question *asked);
} exports[] = {
    {"tvm", export_tvm},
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

output_file *open_output(asking *call, const opl_run *session, const char *path)
{
    struct stat status;
    if (!stat(path, &status))
        EACH(input, &session->inputs)
            if (input->device == status.st_dev && input->inode == status.st_ino)
                fail(FAIL_INPUT, "%s: this is an input, and inputs are never changed; choose another output", path);
    return output_file_open(&call->scratch, path);
}

static void write_export(asking *call)
{
    const export_call *wanted = call->argument;
    const struct export_entry *entry = find_export(&call->scratch, wanted->format);
    output_file *file = open_output(call, call->session, wanted->path);
    output to = {{.arena = &call->scratch}, output_file_write, file};
    question asked = call->question;
    asked.answer = &call->scratch;
    entry->write(&to, &asked);
    output_flush(&to);
    output_file_commit(file);
    call->answer->rows = table_new(&call->answer->arena, "export");
}

opl_status opl_export(opl_table **out, opl_run *run, const char *format, const char *path, const opl_query *query,
                      opl_error *error)
{
    return answer_with(
        out, &(asking){.session = run, .given = query, .body = write_export, .argument = &(export_call){format, path}},
        error);
}
