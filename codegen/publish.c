/* A new folder is filled under another name and renamed. In one that exists, each file NAME first
 * becomes a link to .qcc-staging/live/NAME, where `live` is a link to `old`, a folder of the files
 * as they were. One rename then points `live` at `new`, and the new files replace the links.
 * Exchanging the whole folder would displace the user's subfolders, and shells that stand in it. */
#include "codegen/publish.h"

#include "ir/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
static volatile sig_atomic_t pending_signal;

static void note_signal(int number) {
    pending_signal = number;
}

/* A signal that would end the process waits until the staged files are gone. */
static void defer_signals(bool defer) {
    for (int i = 0; i < COUNT(stop_signals); i++) {
        struct sigaction now, wanted = {.sa_flags = SA_RESTART};
        wanted.sa_handler = defer ? note_signal : SIG_DFL;
        if (sigaction(stop_signals[i], NULL, &now) == 0 &&
            now.sa_handler == (defer ? SIG_DFL : note_signal))
            sigaction(stop_signals[i], &wanted, NULL);
    }
    if (!defer && pending_signal)
        raise(pending_signal);
}

static bool cannot_write(const Publication *p, const char *path) {
    return diag_file_error(p->diag, path, "cannot write: %s", strerror(errno));
}

static bool make_subfolder(const Publication *p, const char *folder, const char *name) {
    return !strchr(name, '/') ||
           mkdir(path_folder(p->arena, path_join(p->arena, folder, name)), 0777) == 0 ||
           errno == EEXIST;
}

static bool write_file(const Publication *p, int index, const char *staging) {
    const char *name = p->names.items[index];
    FILE *out =
        make_subfolder(p, staging, name) ? fopen(path_join(p->arena, staging, name), "wb") : NULL;
    if (!out)
        return false;
    bool written = p->write(p->context, index, out) && !ferror(out);
    return fclose(out) == 0 && written;
}

static bool write_files(const Publication *p, const char *staging, const char *folder) {
    if (mkdir(staging, 0777) != 0)
        return cannot_write(p, folder);
    for (int i = 0; i < p->written && !pending_signal; i++)
        if (!write_file(p, i, staging))
            return cannot_write(p, path_join(p->arena, folder, p->names.items[i]));
    return !pending_signal;
}

/* A path under the folder's staging folder. `name` may be empty. */
static const char *staged(const Publication *p, const char *folder, const char *part,
                          const char *name) {
    return arena_printf(p->arena, "%s/" PUBLISH_STAGING "/%s%s%s", folder, part, *name ? "/" : "",
                        name);
}

static const char *link_target(const Publication *p, const char *name) {
    return arena_printf(p->arena, "%s" PUBLISH_STAGING "/live/%s", strchr(name, '/') ? "../" : "",
                        name);
}

/* Makes `path` a link to `target` in one step. */
static bool relink(const Publication *p, const char *folder, const char *path, const char *target) {
    const char *fresh = staged(p, folder, "link", "");
    return symlink(target, fresh) == 0 && rename(fresh, path) == 0;
}

/* Puts in the place of one of our links the file that it leads to, if any. */
static bool settle_link(const Publication *p, const char *folder, const char *name) {
    char target[PATH_MAX] = "";
    const char *path = path_join(p->arena, folder, name);
    if (readlink(path, target, sizeof target - 1) < 0 || strcmp(target, link_target(p, name)) != 0)
        return true;
    return rename(staged(p, folder, "live", name), path) == 0 ||
           (errno == ENOENT && unlink(path) == 0) || cannot_write(p, path);
}

static bool is_staged_folder(const Publication *p, const char *folder, const char *name) {
    return path_is_folder(staged(p, folder, "new", name)) ||
           path_is_folder(staged(p, folder, "old", name));
}

/* `part` is a subfolder, or empty. */
static bool settle_links(const Publication *p, const char *folder, const char *part) {
    const char *path = path_join(p->arena, folder, part);
    DIR *listing = opendir(path);
    if (!listing)
        return errno == ENOTDIR || cannot_write(p, path);
    Strings names = {0};
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            LIST_PUSH(p->arena, &names, path_join(p->arena, part, entry->d_name));
    closedir(listing);
    for (int i = 0; i < names.count; i++)
        if (is_staged_folder(p, folder, names.items[i]) ? !settle_links(p, folder, names.items[i])
                                                        : !settle_link(p, folder, names.items[i]))
            return false;
    return true;
}

/* Leaves plain files with what the names give now. It also mends what a killed process left. */
static bool settle(const Publication *p, const char *folder) {
    if (!settle_links(p, folder, ""))
        return false;
    path_remove_tree(path_join(p->arena, folder, PUBLISH_STAGING));
    return true;
}

/* Fills `old` and points `live` at it. False if the file system lacks either kind of link. */
static bool keep_old_files(const Publication *p, const char *folder) {
    if (mkdir(staged(p, folder, "old", ""), 0777) != 0)
        return false;
    for (int i = 0; i < p->names.count; i++) {
        const char *name = p->names.items[i];
        if (!make_subfolder(p, staged(p, folder, "old", ""), name))
            return false;
        if (linkat(AT_FDCWD, path_join(p->arena, folder, name), AT_FDCWD,
                   staged(p, folder, "old", name), AT_SYMLINK_FOLLOW) != 0 &&
            errno != ENOENT)
            return false;
    }
    return symlink("old", staged(p, folder, "live", "")) == 0;
}

static bool switch_files(const Publication *p, const char *folder) {
    bool has_links = keep_old_files(p, folder);
    if (!has_links && (errno == ENOSPC || errno == EDQUOT))
        return cannot_write(p, folder);
    for (int i = 0; i < p->names.count; i++) {
        const char *name = p->names.items[i], *path = path_join(p->arena, folder, name);
        if (!make_subfolder(p, folder, name))
            return cannot_write(p, path);
        bool done = has_links        ? relink(p, folder, path, link_target(p, name))
                    : i < p->written ? rename(staged(p, folder, "new", name), path) == 0
                                     : unlink(path) == 0;
        if (!done)
            return cannot_write(p, path);
    }
    return !has_links || relink(p, folder, staged(p, folder, "live", ""), "new") ||
           cannot_write(p, folder);
}

static bool replace_files(const Publication *p, const char *folder) {
    if (!settle(p, folder))
        return false;
    if (mkdir(path_join(p->arena, folder, PUBLISH_STAGING), 0777) != 0)
        return cannot_write(p, folder);
    bool switched = write_files(p, staged(p, folder, "new", ""), folder) && switch_files(p, folder);
    if (!settle(p, folder) || !switched)
        return false;
    p->tidy(p->context, folder, p->diag);
    return true;
}

static bool update_folder(const Publication *p, const char *folder) {
    /* Two processes take turns, where the file system has locks. */
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return cannot_write(p, folder);
    flock(lock, LOCK_EX);
    defer_signals(true);
    bool replaced = replace_files(p, folder);
    defer_signals(false);
    close(lock);
    return replaced;
}

static bool create_folder(const Publication *p, const char *folder) {
    const char *staging = path_join(p->arena, path_folder(p->arena, folder),
                                    arena_printf(p->arena, PUBLISH_STAGING "-%ld", (long)getpid()));
    defer_signals(true);
    path_remove_tree(staging);
    bool filled = write_files(p, staging, folder);
    bool moved = filled && rename(staging, folder) == 0;
    int cause = errno;
    path_remove_tree(staging);
    defer_signals(false);
    if (moved || !filled)
        return moved;
    /* Another process may have made the folder meanwhile. */
    if (path_is_folder(folder))
        return update_folder(p, folder);
    errno = cause;
    return cannot_write(p, folder);
}

bool publish(const Publication *p, const char *folder) {
    size_t length = strlen(folder);
    while (length > 1 && folder[length - 1] == '/')
        length--;
    folder = arena_strndup(p->arena, folder, length);
    if (!path_make_folders(p->arena, path_folder(p->arena, folder), p->diag))
        return false;
    return path_is_folder(folder) ? update_folder(p, folder) : create_folder(p, folder);
}
