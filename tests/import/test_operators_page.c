/* docs/operators.md is made from the formats' tables: run this program with --write to remake it.
 */
#include "compiler/import/source.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>

static const char page_path[] = DOCS "/operators.md";

typedef LIST(ImportRow) Rows;

static int compare_rows(const void *a, const void *b) {
    return strcmp(((const ImportRow *)a)->op, ((const ImportRow *)b)->op);
}

static Rows sorted_rows(Arena *arena, const Format *format) {
    Rows rows = {0};
    for (const ImportRow *const *table = format->tables; *table; table++)
        for (const ImportRow *row = *table; row->op; row++)
            LIST_PUSH(arena, &rows, *row);
    if (rows.count)
        qsort(rows.items, (size_t)rows.count, sizeof *rows.items, compare_rows);
    return rows;
}

static void print_table(FILE *stream, Rows rows, bool partial) {
    int count = 0;
    for (int i = 0; i < rows.count; i++)
        count += rows.items[i].partial == partial;
    if (!count)
        return;
    fprintf(stream, "\n%d %s:\n\n| Operator | Limits |\n|---|---|\n", count,
            partial ? "read in part" : "operators");
    for (const ImportRow *row = rows.items; row < rows.items + rows.count; row++)
        if (row->partial == partial)
            fprintf(stream, "| `%s` | %s |\n", row->op, row->limits ? row->limits : "");
}

static void print_page(Arena *arena, FILE *stream) {
    fputs(
        "# Supported operators\n\n"
        "An operand that must be *constant* may be computed from other constants. One that must\n"
        "be *known* may also be computed from the shapes of the inputs.\n"
        "[Limits](limits.md) has those that all operators share.\n\n"
        "`build/tests/import-operators_page --write` makes this page from the importers' tables.\n",
        stream);
    for (const Format *const *format = import_formats; *format; format++) {
        Rows rows = sorted_rows(arena, *format);
        fprintf(stream, "\n## %s\n", (*format)->title);
        print_table(stream, rows, false);
        print_table(stream, rows, true);
    }
}

TEST(the_page_is_current) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    assert_non_null(stream);
    print_page(t->arena, stream);
    fclose(stream);
    const char *expected = arena_strdup(t->arena, text);
    free(text);
    Bytes page;
    assert_ok(t, file_read(t->arena, page_path, &page, &t->diag));
    if (strcmp((const char *)page.data, expected) != 0)
        fail_msg("%s is out of date: run this program with --write", page_path);
}

TEST(no_operator_has_two_rows) {
    for (const Format *const *format = import_formats; *format; format++) {
        Rows rows = sorted_rows(t->arena, *format);
        for (int i = 1; i < rows.count; i++)
            assert_string_not_equal(rows.items[i - 1].op, rows.items[i].op);
    }
}

static bool write_page(void) {
    Arena *arena = arena_create();
    Diag diag = {stderr};
    NewFile file;
    bool ok = new_file_open(arena, page_path, &file, &diag);
    if (ok)
        print_page(arena, file.stream);
    ok = ok && new_file_commit(&file, &diag);
    arena_free(arena);
    return ok;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--write") == 0)
        return !write_page();
    const struct CMUnitTest tests[] = {CASE(the_page_is_current), CASE(no_operator_has_two_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
