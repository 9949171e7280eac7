#include "save.h"

#include "output.h"

#include <ctype.h>
#include <errno.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_NAME_BYTES = 200 // leaves room for a number and ".npy" in a file name's 255
};

// Keeps letters, digits and ".-_", so that no name leaves the folder, hides, or needs quoting.
static const char *safe_name(const char *name) {
    char *safe = allocate(MAX_NAME_BYTES + 4, 1);
    for (char *end = safe; *name && end < safe + MAX_NAME_BYTES;) {
        uint32_t code;
        int length = oc_utf8_decode(name, &code);
        bool plain = code < 0x80 ? isalnum((int)code) || (end > safe && strchr(".-", (int)code))
                                 : length && !is_control(code);
        end = plain ? mempcpy(end, name, length) : stpcpy(end, "_");
        name += length ? length : 1;
    }
    return *safe ? safe : "output";
}

// Without regard to case, as on a memory card.
static int compare_names(const void *one, const void *other) {
    return strcasecmp(one, other);
}

// Returns whether the name was free, and is now in the tree.
static bool claim(void **taken, const char *name) {
    if (tfind(name, taken, compare_names))
        return false;
    if (!tsearch(name, taken, compare_names))
        fail_for_memory();
    return true;
}

static void choose_names(const char *const *given, int first, int end, void **taken,
                         const char **names) {
    // Names that are safe as they stand go first, so that an altered one never takes their place.
    for (int i = first; i < end; i++)
        if (!strcmp(given[i], safe_name(given[i])) && claim(taken, given[i]))
            names[i] = given[i];
    for (int i = first; i < end; i++) {
        if (names[i])
            continue;
        const char *stem = safe_name(given[i]);
        names[i] = stem;
        for (int number = i; !claim(taken, names[i]); number += end)
            names[i] = formatted("%s-%d", stem, number);
    }
}

void refuse_same_file(const char *output, const char *input) {
    struct stat written;
    struct stat read;
    if (input && stat(output, &written) == 0 && stat(input, &read) == 0 &&
        written.st_dev == read.st_dev && written.st_ino == read.st_ino)
        fail(EXIT_BAD_INPUT, "writing %s would overwrite the input %s; choose another place",
             printable(output), printable(input));
}

void refuse_overwriting(const model *loaded, const char *path) {
    refuse_same_file(path, loaded->path);
    refuse_same_file(path, option_text(loaded->given, OPTION_LABELS));
    for (int input = 0; input < loaded->input_count; input++)
        refuse_same_file(path, loaded->inputs[input].path);
}

const char **tensor_paths(const model *loaded, const char *const *names, int count,
                          const char *folder) {
    const char **paths = NEW(const char *, count);
    int own = count < loaded->own_output_count ? count : loaded->own_output_count;
    void *taken = NULL;
    choose_names(names, 0, own, &taken, paths);
    choose_names(names, own, count, &taken, paths);
    for (int i = 0; i < count; i++)
        tdelete(paths[i], &taken, compare_names);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++)
        paths[i] = formatted("%s%s%s.npy", folder, slash, paths[i]);
    return paths;
}

static void make_folders(const char *folder) {
    char *path = formatted("%s/", folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            fail(EXIT_BAD_INPUT, "cannot make the folder %s: %s", path, strerror(errno));
        *slash = '/';
    }
}

const char **save_tensors(const model *loaded, const oc_tensor *tensors, int count,
                          const char *folder) {
    const char **names = NEW(const char *, count);
    for (int i = 0; i < count; i++)
        names[i] = tensors[i].name;
    const char **paths = tensor_paths(loaded, names, count, folder);
    make_folders(folder); // first, since "new/.." leads nowhere until "new" is there
    for (int i = 0; i < count; i++)
        refuse_overwriting(loaded, paths[i]);
    oc_error error;
    check(oc_npy_save(tensors, paths, count, &error), &error);
    return paths;
}

void save_bytes(const model *loaded, const char *path, const void *data, size_t bytes) {
    oc_error error;
    refuse_overwriting(loaded, path);
    check(oc_bytes_save(data, bytes, path, &error), &error);
}
