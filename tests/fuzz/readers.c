/* libFuzzer's way into each reader, and on through the passes. tools/fuzz.sh runs it in a folder of
 * its own, with model.qir, rules.qir and corpus/, and names the reader in QCC_FUZZ_READER. */
#include "codegen/schedule.h"
#include "compiler/compile.h"
#include "compiler/statistics/file.h"
#include "grammar/qir.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char model_path[] = "model.qir", bundle_folder[] = "bundle";
static const DataOptions random_samples = {.path = "random", .max_samples = 2};

typedef struct {
    Arena *arena;
    Diag diag;
    const char *path; /* of the file that holds the input */
    Bytes input;
} Trial;

static void require(bool condition, const char *what) {
    if (condition)
        return;
    fprintf(stderr, "fuzz: %s\n", what);
    abort();
}

static void put_file(const char *path, Bytes bytes) {
    /* Rewriting a file in place makes some file systems flush it. */
    unlink(path);
    FILE *out = fopen(path, "wb");
    require(out && fwrite(bytes.data, 1, bytes.size, out) == bytes.size && fclose(out) == 0,
            "cannot write the input");
}

static bool blames_a_pass(const char *message) {
    char stage[16];
    return sscanf(message, "invalid graph after %15[^:]", stage) == 1 &&
           strcmp(stage, "reading") != 0;
}

/* Bad input may be refused, but not without a word, and no pass may break the graph. */
static bool judge(const Trial *t, bool accepted) {
    require(accepted || t->diag.errors, "a refusal gave no reason");
    /* Only the start counts, after the file's name: the rest may quote the input. */
    const char *error = t->diag.last_error, *colon = strstr(error, ": ");
    require(!blames_a_pass(error) && !(colon && blames_a_pass(colon + 2)), error);
    return accepted;
}

static void compile(Trial *t, CompileOptions options) {
    options.threads = options.optimization = 1;
    options.folder = bundle_folder;
    options.name = "fuzzed";
    judge(t, compile_bundle(&options, &t->diag) == OUTCOME_DONE);
    path_remove_tree(bundle_folder);
}

/* Running a large model is slow, and no fault. */
static bool is_quick(Arena *arena, const Graph *g) {
    enum { MOST_STEPS = 1 << 20, FREE_EXTENT = 224 };
    DimBindings symbols = {0};
    for (int i = 0; i < g->inputs.count; i++) {
        const Type *type = &g->inputs.items[i]->out[0]->type;
        for (int axis = 0; axis < type->rank; axis++)
            if (dim_as_atom(type->dim[axis]))
                LIST_PUSH(arena, &symbols,
                          (DimBinding){dim_as_atom(type->dim[axis])->name,
                                       dim_of(axis ? FREE_EXTENT : 1)});
    }
    double steps = 0;
    FOR_EACH_NODE (n, g) {
        for (int i = 0; i < n->out_count; i++)
            steps += 16 * (double)dim_high(dim_substitute(
                              arena, type_elements(arena, &n->out[i]->type), &symbols));
        if (n->desc->macs)
            steps += (double)dim_high(dim_substitute(arena, n->desc->macs(arena, n), &symbols));
    }
    return steps <= MOST_STEPS;
}

static void check_round_trip(Trial *t, const Graph *g) {
    const char *text = graph_text(t->arena, g);
    const Graph *again = qir_parse(t->arena, text, NULL, &t->diag);
    require(again, t->diag.last_error);
    require(strcmp(text, graph_text(t->arena, again)) == 0, "the graph reads back as another");
}

static void try_model(Trial *t) {
    CompileOptions options = {.model = t->path};
    const Graph *g = compile_graph(t->arena, &options, NULL, &t->diag);
    if (!judge(t, g))
        return;
    options.float_only = !is_quick(t->arena, g);
    if (!options.float_only)
        check_round_trip(t, g);
    options.calibration = options.float_only ? (DataOptions){0} : random_samples;
    compile(t, options);
}

/* The graph, this mark, and the weights. */
static void try_paddle(Trial *t) {
    static const char mark[] = "<weights>", weights[] = "input.pdiparams";
    const uint8_t *start = t->input.data, *end = start + t->input.size;
    const uint8_t *found = memmem(start, t->input.size, mark, strlen(mark));
    unlink(weights);
    if (found) {
        put_file(t->path, (Bytes){start, (size_t)(found - start)});
        found += strlen(mark);
        put_file(weights, (Bytes){found, (size_t)(end - found)});
    }
    try_model(t);
}

static void try_rules(Trial *t) {
    CompileOptions options = {.model = "rules.qir"};
    LIST_PUSH(t->arena, &options.rule_files, t->path);
    bool accepted = compile_graph(t->arena, &options, NULL, &t->diag);
    /* A user's rule may well make a wrong graph. */
    require(accepted || t->diag.errors, "a refusal gave no reason");
}

static void try_samples(Trial *t) {
    compile(t, (CompileOptions){.model = model_path,
                                .calibration = {.path = t->path, .max_samples = 4}});
}

/* Mends the checksums, which would otherwise turn every change away. */
static void reseal_statistics(uint8_t *data, size_t size) {
    uint64_t header[2], seed = 0;
    for (size_t at = sizeof header, number = 0; at + sizeof header <= size; number++) {
        memcpy(header, data + at, sizeof header);
        size_t left = size - at - sizeof header;
        header[0] = header[0] < left ? header[0] : left;
        header[1] = digest_bytes(seed + number, data + at + sizeof header, header[0]);
        memcpy(data + at, header, sizeof header);
        seed = number ? seed : header[1];
        at += sizeof header + header[0];
    }
}

static void try_statistics(Trial *t) {
    judge(t, statistics_file_open(t->arena, t->path, &t->diag));
    uint8_t *sealed = arena_copy(t->arena, t->input.data, t->input.size);
    reseal_statistics(sealed, t->input.size);
    put_file(t->path, (Bytes){sealed, t->input.size});
    const StatisticsFile *file = statistics_file_open(t->arena, t->path, &t->diag);
    if (!judge(t, file))
        return;
    Strings paths = {&t->path, 1};
    judge(t, statistics_files_merge(t->arena, &paths, "merged", &(StatisticsHead){0}, &t->diag));
    compile(t, (CompileOptions){.model = model_path, .statistics = file});
}

static const QccProgram *quantized_program(void) {
    static const Schedule *schedule;
    static Arena *arena;
    static Diag diag;
    if (schedule)
        return &schedule->program;
    arena = arena_create();
    Strings names = {0};
    for (int i = 0; i < pass_count; i++)
        LIST_PUSH(arena, &names, passes[i].name);
    CompileOptions options = {
        .model = model_path, .calibration = random_samples, .optimization = 1};
    const Graph *g = compile_graph(arena, &options, &names, &diag);
    schedule = g ? schedule_graph(arena, g, NULL, &diag) : NULL;
    require(schedule, diag.last_error);
    return &schedule->program;
}

static bool load_and_run(const QccProgram *program, const void *weights, size_t size) {
    QccModel *model;
    QccInstance *instance;
    if (qcc_model_load_memory(program, weights, size, &model, NULL) != QCC_OK)
        return false;
    float x[4 * 4 * 3] = {1, -1, 0.5f}, y[64];
    QccTensor in = {x, 4, {1, 4, 4, 3}}, out = {y, .capacity = COUNT(y)};
    require(qcc_instance_create(model, 1, &instance, NULL) == QCC_OK, "no instance");
    QccStatus status = qcc_run(instance, &in, &out, NULL);
    require(status == QCC_OK || status == QCC_BAD_DATA, "the run failed");
    qcc_instance_free(instance);
    qcc_model_free(model);
    return true;
}

/* The file must be refused unless its checksum is right. With that mended, any numbers must run. */
static void try_weights(Trial *t) {
    QccProgram program = *quantized_program();
    QccWeightsHeader header = {0};
    size_t size = t->input.size, start = size < sizeof header ? size : sizeof header;
    memcpy(&header, t->input.data, start);
    QccChecksum sum = qcc_checksum_start(header.seed);
    qcc_checksum_add(&sum, t->input.data + start, size - start);
    bool intact = header.checksum == qcc_checksum_value(&sum);
    program.weights_checksum = header.checksum;
    require(!load_and_run(&program, t->input.data, size) || intact, "damaged weights were loaded");
    program.weights_checksum = header.checksum = qcc_checksum_value(&sum);
    void *sealed = memcpy(arena_copy(t->arena, t->input.data, size), &header, start);
    load_and_run(&program, sealed, size);
}

/* Formats are known by content, so the model readers differ only in their seeds. */
static const struct {
    const char *name, *file;
    void (*try)(Trial *t);
} readers[] = {
    {"onnx", "input.onnx", try_model},       {"paddle", "input.pdmodel", try_paddle},
    {"pir", "input.json", try_paddle},       {"graphdef", "input.pb", try_model},
    {"pbtxt", "input.pbtxt", try_model},     {"qir", "input.qir", try_model},
    {"rules", "input.rules", try_rules},     {"npy", "input.npy", try_samples},
    {"npz", "input.npz", try_samples},       {"images", "input.png", try_samples},
    {"statistics", "input", try_statistics}, {"weights", "input", try_weights},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *name = getenv("QCC_FUZZ_READER");
    int i = 0;
    while (i < COUNT(readers) && (!name || strcmp(readers[i].name, name) != 0))
        i++;
    require(i < COUNT(readers), "QCC_FUZZ_READER names no reader");
    Trial t = {arena_create(), .path = readers[i].file, .input = {data, size}};
    put_file(t.path, t.input);
    readers[i].try(&t);
    arena_free(t.arena);
    return 0;
}
