/* Files for tests. */
#ifndef QCC_TESTS_SUPPORT_FOLDER_H
#define QCC_TESTS_SUPPORT_FOLDER_H

#include "ir/file.h"
#include "tests/support/test.h"

/* A new empty folder, removed when the program ends. */
const char *temporary_folder(Fixture *t);
/* Writes a file, and the folders above it. */
void put_bytes(Fixture *t, const char *path, Bytes bytes);
void put_text(Fixture *t, const char *folder, const char *name, const char *text);
Bytes get_file(Fixture *t, const char *folder, const char *name);

#endif
