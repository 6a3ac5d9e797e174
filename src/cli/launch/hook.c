/* Writes the hook where the job's Python finds it, whatever that Python has installed. */
#include "cli/launch/hook.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/cli.h"

static bool write_file(const char *folder, const hook_file *file)
{
    char path[2 * PATH_MAX];
    if (!strcmp(file->path, "_hook/sitecustomize.py"))
        snprintf(path, sizeof path, "%s/sitecustomize.py", folder);
    else
        snprintf(path, sizeof path, "%s/package/%s", folder, file->path);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *to = fopen(path, "we");
    if (!to)
        return false;
    bool is_written = fputs(file->text, to) >= 0;
    return !fclose(to) && is_written;
}

static bool lead_python_path(const char *folder)
{
    const char *others = getenv("PYTHONPATH");
    char *all;
    if (asprintf(&all, "%s%s%s", folder, others && *others ? ":" : "", others ? others : "") < 0)
        return false;
    bool is_set = !setenv("PYTHONPATH", all, 1);
    free(all);
    return is_set;
}

int install_hook(char *folder)
{
    char made[PATH_MAX];
    snprintf(made, sizeof made, "%s/opledger-profile-XXXXXX", temporary_parent());
    /* The path is made absolute, since the job may change its directory. */
    bool is_ready = mkdtemp(made) && realpath(made, folder);
    if (!is_ready)
        *folder = 0;
    if (is_ready && strchr(folder, ':'))
        return complain(EXIT_FAILED, "PYTHONPATH cannot hold %s, which has a colon; set TMPDIR", folder);
    for (const hook_file *file = hook_files; is_ready && file->path; file++)
        is_ready = write_file(folder, file);
    if (is_ready && lead_python_path(folder))
        return 0;
    return complain(EXIT_FAILED, "cannot write to a folder in %s: %s; set TMPDIR", temporary_parent(), strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void remove_hook(const char *folder)
{
    enum { OPEN_FOLDERS = 8 };
    if (*folder)
        nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
