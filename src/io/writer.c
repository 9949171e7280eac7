#include "io/writer.h"

#include "base/file_status.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct pending_file {
    const char *path;
    const char *temporary;
    const char *backup; // where the path's earlier file waits until all are in place
    FILE *stream;
    bool existed;
    bool in_place;
} pending_file;

typedef struct write_job {
    oc_scope scope;
    const char *const *paths;
    int count;
    oc_file_filler *fill;
    const void *context;
    pending_file *files;
} write_job;

static void require(oc_scope *scope, bool succeeded) {
    if (!succeeded)
        oc_throw(scope, oc_file_status(), "cannot be written: %s", strerror(errno));
}

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

// A rename would replace a symbolic link, and leave its file as it was. Not realpath, which needs
// that file to exist and every folder above it to be open to this user.
static const char *follow_links(oc_scope *scope, const char *path) {
    char target[PATH_MAX];
    for (int hops = 0, length; (length = (int)readlink(path, target, sizeof target)) > 0; hops++) {
        errno = ELOOP;
        require(scope, hops < MAXSYMLINKS);
        path = oc_format(scope, "%.*s%.*s", target[0] == '/' ? 0 : folder_length(path), path,
                         length, target);
    }
    return path;
}

// Not mkstemp, whose files only their owner can read.
static void create_temporary(oc_scope *scope, pending_file *file) {
    static unsigned serial;
    const char *name;
    do {
        name = oc_format(scope, "%.*s.ocellus-%d-%u", folder_length(file->path), file->path,
                         getpid(), __atomic_fetch_add(&serial, 1, __ATOMIC_RELAXED));
        file->stream = fopen(name, "wbxe");
    } while (!file->stream && errno == EEXIST);
    require(scope, file->stream);
    file->temporary = name;
}

static void write_temporary(write_job *job, int index) {
    oc_scope *scope = &job->scope;
    pending_file *file = &job->files[index];
    scope->subject = file->path = job->paths[index];
    if (!file->path)
        oc_throw(scope, OC_INVALID, "path %d is null", index);
    struct stat before;
    file->existed = stat(file->path, &before) == 0;
    if (file->existed && !S_ISREG(before.st_mode))
        oc_throw(scope, OC_INVALID, "cannot be written: it exists and is not a regular file");
    if (file->existed || errno == ENOENT) // and not a link that the kernel refuses to follow
        file->path = follow_links(scope, file->path);
    require(scope, !file->existed || access(file->path, F_OK) == 0); // /proc links to deleted files

    create_temporary(scope, file);
    FILE *stream = file->stream;
    // A private file stays private. File systems without modes refuse this, which does no harm.
    if (file->existed)
        fchmod(fileno(stream), before.st_mode & 0777);
    errno = 0;
    job->fill(scope, stream, index, job->context);
    require(scope, fflush(stream) == 0 && !ferror(stream) && fsync(fileno(stream)) == 0);
    file->stream = NULL;
    require(scope, fclose(stream) == 0);
}

static void put_in_place(oc_scope *scope, pending_file *file, bool is_last) {
    // Nothing can fail after the last rename, so a lone file is replaced in one step.
    if (file->existed && !is_last) {
        const char *backup = oc_format(scope, "%s-before", file->temporary);
        require(scope, rename(file->path, backup) == 0);
        file->backup = backup;
    }
    require(scope, rename(file->temporary, file->path) == 0);
    file->in_place = true;
}

static void write_all(void *context) {
    write_job *job = context;
    if (job->count < 0 || (job->count && !job->paths))
        oc_throw(&job->scope, OC_INVALID, "the list of paths is null or its length negative");
    job->files = OC_NEW(&job->scope, pending_file, job->count);
    for (int i = 0; i < job->count; i++)
        write_temporary(job, i);
    for (int i = 0; i < job->count; i++) {
        job->scope.subject = job->paths[i];
        put_in_place(&job->scope, &job->files[i], i == job->count - 1);
    }
}

static void undo(const pending_file *file) {
    if (file->stream)
        fclose(file->stream);
    if (file->temporary && !file->in_place)
        unlink(file->temporary);
    if (file->backup)
        rename(file->backup, file->path);
    else if (file->in_place)
        unlink(file->path);
}

oc_status oc_write_files(const char *const *paths, int count, oc_file_filler *fill,
                         const void *context, oc_error *error) {
    write_job job = {.paths = paths, .count = count, .fill = fill, .context = context};
    oc_status status = oc_try(&job.scope, write_all, &job, error);
    for (int i = job.files ? count - 1 : -1; i >= 0; i--) {
        if (status != OC_OK)
            undo(&job.files[i]);
        else if (job.files[i].backup)
            unlink(job.files[i].backup);
    }
    oc_scope_release(&job.scope);
    return status;
}
