/* Lists folders and those below them. A file counts once however many links lead to it, and hidden files are passed
 * over. */
#include "read/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/sort.h"
#include "io/source.h"
#include "read/forms.h"
#include "read/side_files.h"

typedef struct {
    uint64_t device, inode;
} file_identity;

typedef struct {
    arena *arena;
    input_list files;
    VEC(const char *) folders; /* still to be listed */
    MAP(file_identity) seen;
    DIR *listing;
} finder;

const char *file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void add_path(finder *found, const char *path, const struct stat *status, bool was_named)
{
    size_t seen_before = found->seen.count;
    if (map_intern(found->arena, &found->seen, &((file_identity){status->st_dev, status->st_ino})) < seen_before)
        return;
    if (S_ISDIR(status->st_mode))
        vec_push(found->arena, &found->folders, path);
    else if (S_ISREG(status->st_mode) || was_named)
        vec_push(found->arena, &found->files,
                 (input_file){.path = path,
                              .bytes = (uint64_t)status->st_size,
                              .device = status->st_dev,
                              .inode = status->st_ino,
                              .was_named = was_named,
                              .is_stream = !S_ISREG(status->st_mode)});
}

static void close_listing(void *context)
{
    finder *found = context;
    if (found->listing)
        closedir(found->listing);
    found->listing = NULL;
}

static void list_folder(finder *found, const char *folder)
{
    found->listing = opendir(folder);
    if (!found->listing) { /* reading it as a file will say why */
        vec_push(found->arena, &found->files, (input_file){.path = folder, .was_named = true});
        return;
    }
    for (const struct dirent *entry; (entry = readdir(found->listing));) {
        if (entry->d_name[0] == '.')
            continue;
        const char *path =
            arena_printf(found->arena, "%s%s%s", folder, slice_ends(slice_of(folder), "/") ? "" : "/", entry->d_name);
        struct stat status;
        if (stat(path, &status))
            vec_push(found->arena, &found->files, (input_file){.path = path});
        else
            add_path(found, path, &status, false);
    }
    close_listing(found);
}

static int compare_files(const void *a, const void *b, const void *context)
{
    (void)context;
    const char *x = ((const input_file *)a)->path, *y = ((const input_file *)b)->path;
    int order = compare_naturally(file_name_of(x), file_name_of(y));
    return order ? order : compare_naturally(x, y);
}

input_list find_inputs(arena *owner, const char *const *paths, size_t count, input_list *unread_forms)
{
    finder *found = NEW(owner, finder);
    found->arena = owner;
    arena_defer(owner, close_listing, found);
    bool has_standard_input = false;
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        if (!strcmp(paths[i], STANDARD_INPUT))
            has_standard_input = true;
        else if (stat(paths[i], &status))
            fail(FAIL_INPUT, "%s: %s; check the path", paths[i], errno_text(errno));
        else
            add_path(found, arena_printf(owner, "%s", paths[i]), &status, true);
    }
    if (has_standard_input)
        vec_push(owner, &found->files, (input_file){.path = STANDARD_INPUT, .was_named = true, .is_stream = true});
    while (found->folders.count)
        list_folder(found, found->folders.at[--found->folders.count]);
    vec_sort(owner, &found->files, compare_files, NULL);
    drop_poorer_forms(owner, &found->files, unread_forms);
    drop_side_files(owner, &found->files, unread_forms);
    return found->files;
}
