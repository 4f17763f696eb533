#include "compiler/data/folder.h"

#include "ir/read_log.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

bool folder_list(Arena *arena, const char *folder, Strings *paths, Diag *diag) {
    *paths = (Strings){0};
    DIR *stream = opendir(folder);
    if (!stream)
        return diag_file_error(diag, folder, "cannot open: %s", strerror(errno));
    read_log_add(folder);
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (entry->d_name[0] != '.' && strcasecmp(entry->d_name, "README") != 0 &&
            strcasecmp(entry->d_name, "README.txt") != 0 &&
            strcasecmp(entry->d_name, "README.md") != 0)
            LIST_PUSH(arena, paths, path_join(arena, folder, entry->d_name));
    closedir(stream);
    strings_sort(*paths);
    return true;
}
