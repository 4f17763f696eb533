#include "codegen/bundle.h"
#include "codegen/c_text.h"
#include "codegen/executor.h"
#include "ir/side_file.h"
#include "qcc/program.h"
#include "tests/support/folder.h"
#include "tests/support/sample_graph.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool write_sample(Fixture *t, const char *folder, const char *name, float gain) {
    sample_graph(t, gain);
    return bundle_write(t->g, &(BundleOptions){folder, name, "{\"qcc\": 1}\n"}, &t->diag);
}

/* Builds model.c, with the strictest warnings, against the runtime of this test's build folder. */
static const QccProgram *build_program(Fixture *t, const char *folder) {
    char self[4096] = "";
    assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    const char *build = path_folder(t->arena, path_folder(t->arena, self));
    const char *library = path_join(t->arena, folder, "model.so");
    pid_t child = fork();
    if (child == 0) {
        execlp("cc", "cc", "-std=c11", "-Wall", "-Wextra", "-Werror", "-pedantic", "-shared",
               "-fPIC", "-I", path_join(t->arena, build, "include"),
               path_join(t->arena, folder, "model.c"), "-L", path_join(t->arena, build, "lib"),
               "-lqcc-runtime", "-fopenmp", "-lm", "-o", library, NULL);
        _exit(127);
    }
    int status = 1;
    assert_true(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    void *handle = dlopen(library, RTLD_NOW);
    assert_non_null(handle);
    return dlsym(handle, "model_program");
}

static void assert_equals_executor(Fixture *t, QccInstance *instance, Ints shape) {
    Tensor input = random_tensor(t, ELEM_F32, shape), expected[SAMPLE_OUTPUTS] = {0};
    Executor *executor = executor_create(t->g, NULL, &t->diag);
    assert_ok(t, executor && executor_run(executor, t->arena, &input, expected, &t->diag));
    executor_free(executor);
    QccTensor in = {input.data, input.rank}, out[SAMPLE_OUTPUTS];
    memcpy(in.shape, input.shape, sizeof in.shape);
    assert_int_equal(qcc_prepare(instance, &in, out, NULL), QCC_OK);
    for (int i = 0; i < SAMPLE_OUTPUTS; i++)
        out[i].data = arena_alloc(t->arena, out[i].capacity, elem_size(expected[i].elem));
    assert_int_equal(qcc_run(instance, &in, out, NULL), QCC_OK);
    for (int i = 0; i < SAMPLE_OUTPUTS; i++) {
        assert_memory_equal(out[i].shape, expected[i].shape, (size_t)out[i].rank * sizeof(int64_t));
        assert_memory_equal(out[i].data, expected[i].data, tensor_bytes(&expected[i]));
    }
}

static void check_and_free(Fixture *t, QccModel *model) {
    QccInstance *instance;
    assert_int_equal(qcc_instance_create(model, 2, &instance, NULL), QCC_OK);
    assert_equals_executor(t, instance, INTS(1, 5, 4, 2));
    assert_equals_executor(t, instance, INTS(3, 60, 71, 2));
    qcc_instance_free(instance);
    qcc_model_free(model);
}

TEST(the_c_file_runs_as_the_executor_does) {
    const char *folder = temporary_folder(t);
    assert_ok(t, write_sample(t, folder, "model", 2));
    const QccProgram *program = build_program(t, folder);
    assert_string_equal(qcc_input(program, 0).name, "*/ \"?\?/\n\\");
    QccModel *model;
    const char *path = path_join(t->arena, folder, "model.weights");
    assert_int_equal(qcc_model_load(program, path, &model, NULL), QCC_OK);
    check_and_free(t, model);

    /* The bytes may lie anywhere, and are not kept. */
    Bytes weights = get_file(t, folder, "model.weights");
    char *odd = memcpy(NEW_ARRAY(t->arena, char, weights.size + 1) + 1, weights.data, weights.size);
    assert_int_equal(qcc_model_load_memory(program, odd, weights.size, &model, NULL), QCC_OK);
    memset(odd, 0xff, weights.size);
    check_and_free(t, model);
}

static void assert_refused(const QccProgram *program, Bytes weights, const char *cause) {
    QccModel *model;
    QccError error;
    assert_int_equal(qcc_model_load_memory(program, weights.data, weights.size, &model, &error),
                     QCC_BAD_WEIGHTS);
    assert_null(model);
    assert_non_null(strstr(error.message, cause));
}

TEST(damaged_and_foreign_weights_are_refused) {
    const char *folder = temporary_folder(t);
    assert_ok(t, write_sample(t, folder, "model", 2));
    const QccProgram *program = build_program(t, folder);
    Bytes weights = get_file(t, folder, "model.weights");
    uint8_t *bytes = (uint8_t *)weights.data;
    for (size_t i = 0; i < weights.size; i++) {
        bytes[i] ^= 1U << i % 8;
        assert_refused(program, weights, i / 8 == 1 ? "version" : i >= 40 ? "damaged" : "");
        bytes[i] ^= 1U << i % 8;
        assert_refused(program, (Bytes){bytes, i}, i < 64 ? "not a qcc weights" : "truncated");
    }
    assert_refused(program, (Bytes){bytes, weights.size + 1}, "damaged");

    /* The same constants, under a program that differs. */
    t->g->outputs.items[0]->attrs = t->g->outputs.items[2]->attrs;
    assert_ok(t, bundle_write(t->g, &(BundleOptions){folder, "model"}, &t->diag));
    assert_refused(program, get_file(t, folder, "model.weights"), "another compile");
    assert_ok(t, write_sample(t, folder, "model", 3));
    assert_refused(program, get_file(t, folder, "model.weights"), "another compile");

    QccModel *model;
    QccError error;
    assert_int_equal(qcc_model_load(program, folder, &model, NULL), QCC_BAD_WEIGHTS);
    assert_int_equal(qcc_model_load(program, "absent.weights", &model, &error), QCC_BAD_WEIGHTS);
    assert_non_null(strstr(error.message, "absent.weights: cannot open"));
    QccProgram later = *program;
    later.version++;
    assert_int_equal(qcc_model_load_memory(&later, bytes, weights.size, &model, NULL),
                     QCC_UNSUPPORTED);
}

static const char *listing(Fixture *t, const char *folder) {
    struct dirent **entries;
    const char *text = "";
    int count = scandir(folder, &entries, NULL, alphasort);
    assert_true(count >= 2);
    for (int i = 0; i < count; i++) {
        if (strspn(entries[i]->d_name, ".") < strlen(entries[i]->d_name))
            text = arena_printf(t->arena, "%s%s%s", text, *text ? " " : "", entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return text;
}

TEST(another_name_replaces_the_bundle_and_spares_the_rest) {
    const char *parent = temporary_folder(t), *folder = path_join(t->arena, parent, "a/b/");
    assert_ok(t, write_sample(t, folder, "first", 2));
    assert_string_equal(listing(t, path_join(t->arena, parent, "a")), "b");
    put_text(t, folder, "main.c", "int main(void) {}");
    put_bytes(t, path_join(t->arena, folder, "backup.c"), get_file(t, folder, "first.c"));
    put_text(t, folder, ".qcc-staging/new/first.weights", "left by a killed compile");
    assert_ok(t, write_sample(t, folder, "next", 2));
    assert_int_equal(t->diag.warnings, 1);
    assert_string_equal(
        listing(t, folder),
        "backup.c explain.json main.c next.c next.cmake next.h next.mk next.weights report.json");
    put_text(t, folder, "next.weights", "damaged");
    assert_ok(t, write_sample(t, folder, "next", 2));
}

TEST(the_users_files_are_not_overwritten) {
    const char *folder = temporary_folder(t);
    put_text(t, folder, "model.h", "mine");
    assert_false(write_sample(t, folder, "model", 2));
    assert_error_has(t, "model.h: is in the bundle's way");
    put_text(t, folder, "report.json", "{}");
    assert_false(write_sample(t, folder, "other", 2));
    assert_error_has(t, "report.json: is in the bundle's way");
    assert_false(write_sample(t, path_join(t->arena, folder, "model.h"), "model", 2));
    assert_error_has(t, "is a file");
    const char *const names[] = {"", "2d", "../up", "a-b", "math"};
    for (int i = 0; i < COUNT(names); i++) {
        assert_false(write_sample(t, folder, names[i], 2));
        assert_error_has(t, "the bundle's name");
    }
    assert_string_equal(listing(t, folder), "model.h report.json");
}

/* The weights fit under this limit and the C file does not. */
static bool write_on_full_disk(Fixture *t, const char *folder) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){2000, limit.rlim_max});
    bool written = write_sample(t, folder, "model", 3);
    setrlimit(RLIMIT_FSIZE, &limit);
    return written;
}

TEST(a_failed_write_changes_nothing) {
    const char *folder = temporary_folder(t);
    assert_ok(t, write_sample(t, folder, "model", 2));
    const char *files = listing(t, folder);
    Bytes weights = get_file(t, folder, "model.weights");
    assert_false(write_on_full_disk(t, folder));
    assert_error_has(t, "model.c: cannot write");
    assert_false(write_on_full_disk(t, path_join(t->arena, folder, "new")));
    assert_string_equal(listing(t, folder), files);
    assert_memory_equal(get_file(t, folder, "model.weights").data, weights.data, weights.size);
}

/* These stand in for the C library's, so that any step of a write can go wrong. */
static struct {
    int steps_left; /* 0: no mishap */
    int signal;     /* 0: the disk is full for that step */
    bool lacks_links;
} mishap;

static bool step_succeeds(void) {
    if (!mishap.steps_left || --mishap.steps_left)
        return true;
    errno = ENOSPC;
    return mishap.signal && raise(mishap.signal) == 0;
}

int rename(const char *old, const char *new) {
    return step_succeeds() ? renameat(AT_FDCWD, old, AT_FDCWD, new) : -1;
}

int mkdir(const char *path, mode_t mode) {
    return step_succeeds() ? mkdirat(AT_FDCWD, path, mode) : -1;
}

int symlink(const char *from, const char *to) {
    errno = EPERM;
    return !mishap.lacks_links && step_succeeds() ? symlinkat(from, AT_FDCWD, to) : -1;
}

static const char *contents(Fixture *t, const char *folder) {
    static const char *const names[] = {"model.c",  "model.h",     "model.weights", "model.cmake",
                                        "model.mk", "report.json", "explain.json",  "mine/notes"};
    const char *text = "";
    for (int i = 0; i < COUNT(names); i++)
        text =
            arena_printf(t->arena, "%s %" PRIx64, text, bytes_hash(get_file(t, folder, names[i])));
    return text;
}

static bool write_second(Fixture *t, const char *folder) {
    sample_graph(t, 3);
    return bundle_write(t->g, &(BundleOptions){folder, "model", "{\"qcc\": 2}\n"}, &t->diag);
}

/* Returns whether the write had that many steps. */
static bool write_with_mishap(Fixture *t, const char *folder, int step, int signal_number) {
    pid_t child = fork();
    if (child == 0) {
        signal(SIGINT, SIG_DFL);
        mishap.steps_left = step;
        mishap.signal = signal_number;
        write_second(t, folder);
        _exit(mishap.steps_left == 0);
    }
    int status = 0;
    assert_true(child > 0 && waitpid(child, &status, 0) == child);
    assert_true(!status || (signal_number ? WTERMSIG(status) == signal_number : WIFEXITED(status)));
    return status != 0;
}

TEST(a_bundle_is_whole_wherever_its_write_stops) {
    const char *folder = temporary_folder(t);
    put_text(t, folder, "mine/notes", "kept");
    assert_ok(t, write_second(t, folder));
    const char *files = listing(t, folder), *second = contents(t, folder);
    const int signals[] = {SIGKILL, SIGINT, 0};
    for (int i = 0; i < COUNT(signals); i++) {
        int kept = 0, replaced = 0;
        for (int step = 1, struck = true; struck; step++) {
            assert_ok(t, write_sample(t, folder, "model", 2));
            assert_string_equal(listing(t, folder), files);
            const char *first = contents(t, folder);
            struck = write_with_mishap(t, folder, step, signals[i]);
            kept += strcmp(contents(t, folder), first) == 0;
            replaced += strcmp(contents(t, folder), second) == 0;
            assert_int_equal(kept + replaced, step);
            if (signals[i] == SIGINT)
                assert_string_equal(listing(t, folder), files);
        }
        assert_true(kept > 1 && replaced > 1);
    }
    assert_ok(t, write_sample(t, folder, "model", 2));
    mishap.lacks_links = true;
    assert_ok(t, write_second(t, folder));
    mishap.lacks_links = false;
    assert_string_equal(contents(t, folder), second);
    assert_string_equal(listing(t, folder), files);
}

TEST(floats_read_back_exactly) {
    for (int i = 0; i < 20000; i++) {
        uint32_t bits = (uint32_t)random_int(t, 0, INT32_MAX) * 2 + i % 2;
        float value;
        memcpy(&value, &bits, sizeof value);
        float back = strtof(c_float(t->arena, value), NULL);
        assert_true(back == value || (isnan(back) && isnan(value)));
    }
    assert_string_equal(c_float(t->arena, -0.0f), "-0.0f");
    assert_string_equal(c_float(t->arena, 0.1f), "0.1f");
}

TEST_MAIN(CASE(the_c_file_runs_as_the_executor_does), CASE(damaged_and_foreign_weights_are_refused),
          CASE(another_name_replaces_the_bundle_and_spares_the_rest),
          CASE(the_users_files_are_not_overwritten), CASE(a_failed_write_changes_nothing),
          CASE(a_bundle_is_whole_wherever_its_write_stops), CASE(floats_read_back_exactly))
