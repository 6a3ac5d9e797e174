#include "api/excerpts.h"

#include <unistd.h>

static bool is_worth_reading_again(const opl_run *handle)
{
    EACH(file, &handle->inputs)
        if (file->is_stream || access(file->path, R_OK))
            return false;
    EACH(one, &handle->run->digests)
        if (!(*one)->is_stored)
            return true;
    return false;
}

const excerpts *keep_excerpts_of(opl_run *handle, const question *question)
{
    if (handle->run && !is_worth_reading_again(handle))
        return NULL;
    excerpts *kept = excerpts_new(question->scratch, &question->chosen, handle->inputs.count);
    handle->onlooker = (onlooker){keep_excerpts, kept};
    return kept;
}
