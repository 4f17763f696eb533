#include "tests/support/folder.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>

static char root[] = P_tmpdir "/qcc-test-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_root(void) {
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *temporary_folder(Fixture *t) {
    static int count;
    if (!count) {
        assert_non_null(mkdtemp(root));
        atexit(remove_root);
    }
    const char *folder = arena_printf(t->arena, "%s/%d", root, count++);
    assert_ok(t, path_make_folders(t->arena, folder, &t->diag));
    return folder;
}

void put_bytes(Fixture *t, const char *path, Bytes bytes) {
    NewFile file = {0};
    assert_ok(t, path_make_folders(t->arena, path_folder(t->arena, path), &t->diag) &&
                     new_file_open(t->arena, path, &file, &t->diag));
    fwrite(bytes.data, 1, bytes.size, file.stream);
    assert_ok(t, new_file_commit(&file, &t->diag));
}

void put_text(Fixture *t, const char *folder, const char *name, const char *text) {
    put_bytes(t, path_join(t->arena, folder, name), (Bytes){(const uint8_t *)text, strlen(text)});
}

Bytes get_file(Fixture *t, const char *folder, const char *name) {
    Bytes bytes = {0};
    assert_ok(t, file_read(t->arena, path_join(t->arena, folder, name), &bytes, &t->diag));
    return bytes;
}
