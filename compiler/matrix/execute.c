#include "compiler/matrix/steps.h"
#include "compiler/running/bench.h"
#include "compiler/running/shared_object.h"
#include "compiler/toolchain.h"

#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Asks the driver itself, so that a fault in qcc's own CUDA code fails instead of skipping. */
const char *cuda_absence(Arena *arena) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    int (*initialize)(unsigned) = NULL, (*count_devices)(int *) = NULL;
    if (driver) {
        *(void **)&initialize = dlsym(driver, "cuInit");
        *(void **)&count_devices = dlsym(driver, "cuDeviceGetCount");
    }
    if (!initialize || !count_devices)
        return "no GPU: NVIDIA's driver is not installed";
    int devices = 0, error = initialize(0);
    error = error ? error : count_devices(&devices);
    if (error)
        return arena_printf(arena, "no GPU: NVIDIA's driver answers with error %d", error);
    if (devices < 1)
        return "no GPU: NVIDIA's driver finds none";
    return shared_object_has_cuda(arena) ? NULL : "this qcc was built without the CUDA runtime";
}

/* Gives the status as waitpid does, or -1. */
static int run_process(Arena *arena, const Step *step, const char *folder, int out, int err) {
    const char *self = toolchain_self(arena);
    if (!*self)
        return -1;
    char **argv = NEW_ARRAY(arena, char *, step->words.count + 1);
    memcpy(argv, step->words.items, (size_t)step->words.count * sizeof(char *));
    unsigned seconds = (unsigned)ceil(step->entry->timeout);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGALRM, SIG_DFL);
        alarm(seconds); /* it outlasts the exec */
        if (chdir(folder) == 0 && dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0)
            execv(self, argv);
        _exit(127);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child ? status : -1;
}

static const char *read_back(Arena *arena, FILE *stream) {
    long size = fseek(stream, 0, SEEK_END) == 0 ? ftell(stream) : 0;
    size = size > 0 ? size : 0;
    char *text = NEW_ARRAY(arena, char, size + 1);
    rewind(stream);
    text[fread(text, 1, (size_t)size, stream)] = '\0';
    return text;
}

/* NULL if the step passed. */
static const char *failure_of(Arena *arena, const Step *step, int status, const char *diagnostics) {
    static const char mark[] = "qcc: error: ";
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGALRM
                   ? arena_printf(arena, "it took more than its timeout of %g s",
                                  step->entry->timeout)
                   : arena_printf(arena, "it ended with a signal: %s", strsignal(WTERMSIG(status)));
    const char *error = strstr(diagnostics, mark);
    if (WEXITSTATUS(status) && error)
        return arena_strndup(arena, error + strlen(mark), strcspn(error + strlen(mark), "\n"));
    if (WEXITSTATUS(status))
        return arena_printf(arena, "it exited with %d", WEXITSTATUS(status));
    json_int_t batch = json_integer_at(step->result, "batch");
    if (batch != step->batch)
        return arena_printf(
            arena,
            "it ran a batch of %lld, not %d: that takes a model with a free batch size, "
            "and as many samples of one shape",
            batch, step->batch);
    return NULL;
}

bool step_execute(Arena *arena, Step *step, const char *folder, Diag *diag) {
    FILE *out = tmpfile(), *err = tmpfile();
    double start = bench_clock();
    int status = out && err ? run_process(arena, step, folder, fileno(out), fileno(err)) : -1;
    if (status < 0) {
        diag_error(diag, "cannot start `%s`: %s", step->command, strerror(errno));
    } else {
        step->seconds = bench_clock() - start;
        const char *printed = read_back(arena, out), *diagnostics = read_back(arena, err);
        step->output = arena_printf(arena, "%s%s", printed, diagnostics);
        step->result = json_loads(printed, 0, NULL);
        step->reason = failure_of(arena, step, status, diagnostics);
        step->status = step->reason ? STEP_FAILED : STEP_PASSED;
    }
    if (out)
        fclose(out);
    if (err)
        fclose(err);
    return status >= 0;
}
