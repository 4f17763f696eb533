/* Statistics files with any bytes at all are refused or used, but never crash their reader. */
#include "compiler/compile.h"
#include "passes/quantize/methods.h"
#include "tests/support/folder.h"

#include <string.h>

static const char model[] = "qir 1\n"
                            "%x = input {name = \"x\", shape = [batch, 2]}\n"
                            "%w = const {value = f32[2, 2] [1, -2, 0.5, 3]}\n"
                            "%h = linear %x, %w, none, none {act = relu}\n"
                            "%y = linear %h, %w, none, none\n"
                            "output %y {name = \"y\"}\n";

enum { PREAMBLE = 16, SECTION_HEADER = 16 };

typedef struct {
    CompileOptions options;
    const char *whole, *shards[2], *changed, *merged;
} Files;

static Files make_files(Fixture *t) {
    const char *folder = temporary_folder(t);
    put_text(t, folder, "net.qir", model);
    Preprocess *preprocess = NEW(t->arena, Preprocess);
    preprocess_set(t->arena, preprocess, "mean", "0.5");
    Files f = {{.model = path_join(t->arena, folder, "net.qir"),
                .calibration = {"random", preprocess, .max_samples = 4},
                .optimization = 1,
                .threads = 1},
               path_join(t->arena, folder, "whole"),
               {path_join(t->arena, folder, "0"), path_join(t->arena, folder, "1")},
               path_join(t->arena, folder, "changed"),
               path_join(t->arena, folder, "merged")};
    assert_ok(t, compile_statistics(&f.options, WHOLE_SHARD, f.whole, &t->diag));
    for (int i = 0; i < 2; i++)
        assert_ok(t, compile_statistics(&f.options, (Shard){i, 2}, f.shards[i], &t->diag));
    f.options.calibration.path = NULL;
    return f;
}

static Bytes contents(Fixture *t, const char *path) {
    Bytes bytes;
    assert_ok(t, file_read(t->arena, path, &bytes, &t->diag));
    return bytes;
}

static bool compiles(Fixture *t, const Files *f, const char *path) {
    static const char *names[] = {"calibrate", "choose-scales", "insert-qdq"};
    enum { METHODS = 7 };
    Arena *arena = arena_create();
    CompileOptions options = f->options;
    options.recipe.method = &range_methods[random_int(t, 0, METHODS - 1)];
    options.statistics = statistics_file_open(arena, path, &t->diag);
    bool ok = options.statistics &&
              compile_graph(arena, &options, &(Strings){names, COUNT(names)}, &t->diag);
    arena_free(arena);
    return ok;
}

static bool merges(Fixture *t, const Files *f) {
    Arena *arena = arena_create();
    StatisticsHead head;
    bool ok =
        statistics_files_merge(arena, &(Strings){(const char *[]){f->changed, f->shards[1]}, 2},
                               f->merged, &head, &t->diag);
    arena_free(arena);
    return ok;
}

TEST(any_changed_bit_and_any_cut_is_refused) {
    Files f = make_files(t);
    Bytes good = contents(t, f.whole);
    assert_ok(t, compiles(t, &f, f.whole));
    for (size_t at = 0; at < good.size; at += at < 200 ? 1 : 37) {
        uint8_t *data = arena_copy(t->arena, good.data, good.size);
        data[at] ^= (uint8_t)(1 << at % 8);
        put_bytes(t, f.changed, (Bytes){data, good.size});
        assert_null(statistics_file_open(t->arena, f.changed, &t->diag));
        put_bytes(t, f.changed, (Bytes){good.data, at});
        assert_null(statistics_file_open(t->arena, f.changed, &t->diag));
        assert_error_has(t, f.changed);
    }
}

/* Overwrites a byte, or puts a huge number in its place. */
static Bytes spoil(Fixture *t, Arena *arena, Bytes section) {
    static const uint8_t likely[] = {0, 1, 2, 9, 0x7f, 0x80, 0xff};
    /* Where the counts are, ahead of the histograms' empty bins. */
    size_t reach = section.size > 400 && random_int(t, 0, 1) ? 400 : section.size;
    size_t at = (size_t)random_int(t, 0, (int64_t)reach - 1);
    WireWriter w = {arena};
    wire_put_bytes(&w, section.data, at);
    if (random_int(t, 0, 2))
        wire_put_bytes(&w, &likely[random_int(t, 0, COUNT(likely) - 1)], 1);
    else
        wire_put_number(&w, INT64_MAX >> random_int(t, 0, 56));
    wire_put_bytes(&w, section.data + at + 1, section.size - at - 1);
    return (Bytes){w.data, w.size};
}

/* Spoils one section, and makes all the checksums fit. */
static void forge(Fixture *t, Bytes good, int spoilt, const char *path) {
    WireWriter w = {arena_create()};
    wire_put_bytes(&w, good.data, PREAMBLE);
    uint64_t seed = 0, header[2];
    for (size_t at = PREAMBLE, number = 0; at < good.size; number++) {
        memcpy(header, good.data + at, SECTION_HEADER);
        Bytes section = {good.data + at + SECTION_HEADER, header[0]};
        at += SECTION_HEADER + section.size;
        section = (int)number == spoilt ? spoil(t, w.arena, section) : section;
        header[0] = section.size;
        header[1] = digest_bytes(seed + number, section.data, section.size);
        seed = number ? seed : header[1];
        wire_put_bytes(&w, header, SECTION_HEADER);
        wire_put_bytes(&w, section.data, section.size);
    }
    put_bytes(t, path, (Bytes){w.data, w.size});
    arena_free(w.arena);
}

TEST(forged_contents_do_no_harm) {
    enum { ROUNDS = 900 };
    Files f = make_files(t);
    Bytes whole = contents(t, f.whole), shard = contents(t, f.shards[0]);
    int used = 0;
    for (int round = 0; round < ROUNDS; round++) {
        int errors = t->diag.errors;
        bool merging = round % 2;
        forge(t, merging ? shard : whole, round % 3, f.changed);
        bool ok = merging ? merges(t, &f) && compiles(t, &f, f.merged) : compiles(t, &f, f.changed);
        assert_true(ok == (t->diag.errors == errors));
        used += ok;
    }
    /* Both ways were taken, so the checksums did not stop them all. */
    assert_in_range(used, ROUNDS / 10, ROUNDS * 9 / 10);
}

TEST_MAIN(CASE(any_changed_bit_and_any_cut_is_refused), CASE(forged_contents_do_no_harm))
