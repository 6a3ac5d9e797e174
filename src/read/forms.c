#include "read/forms.h"

#include "base/names.h"

typedef struct {
    slice capture; /* equal for the forms of one capture; empty if the file is not known to have others */
    int richness;
} form;

static slice without_suffix(slice path, const char *suffixes)
{
    for (slice rest = slice_of(suffixes), suffix; slice_split(&rest, '|', &suffix);)
        if (path.length > suffix.length && !memcmp(path.at + path.length - suffix.length, suffix.at, suffix.length))
            return (slice){path.at, path.length - suffix.length};
    return path;
}

static form form_of(const input_file *file)
{
    slice path = slice_of(file->path), unpacked = without_suffix(path, ".gz|.zst|.xz");
    slice report = without_suffix(path, ".nsys-rep|.qdrep"), exported = without_suffix(unpacked, ".sqlite");
    if (report.length < path.length)
        return (form){report, 1};
    if (exported.length < unpacked.length)
        return (form){exported, unpacked.length < path.length && !file->was_named ? 2 : 3};
    return (form){{"", 0}, 0};
}

void drop_poorer_forms(arena *owner, input_list *files)
{
    names *captures = names_new(owner);
    VEC(int) richest = {0};
    EACH(file, files) {
        form found = form_of(file);
        name_id capture = names_add(captures, found.capture);
        vec_extend(owner, &richest, (size_t)capture + 1);
        richest.at[capture] = MAX(richest.at[capture], found.richness);
    }
    size_t kept = 0;
    EACH(file, files) {
        form found = form_of(file);
        if (found.richness == richest.at[names_add(captures, found.capture)])
            files->at[kept++] = *file;
    }
    files->count = kept;
}
