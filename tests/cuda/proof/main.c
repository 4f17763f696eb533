/* The models' part of tools/gpu_proof.sh, which explains the options. A bundle is given as its
 * weights and a shared object made of its C file. */
#include "codegen/schedule.h"
#include "runtime/cuda/backend.h"
#include "tests/cuda/proof/measure.h"
#include "tests/cuda/proof/networks.h"

#include <dlfcn.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t batch, side;
    Effort effort;
    bool only_device, only_bundles;
    double peak_macs; /* in a second; 0 if unknown */
} Settings;

/* Dense INT8 multiply-adds of a multiprocessor in a cycle, from NVIDIA's published peak rates. */
static int macs_per_cycle(int capability) {
    static const int rates[][2] = {{61, 512},  {70, 256},  {75, 1024}, {80, 2048},  {86, 1024},
                                   {87, 2048}, {89, 1024}, {90, 4096}, {100, 8192}, {120, 1024}};
    for (int i = 0; i < COUNT(rates); i++)
        if (rates[i][0] == capability)
            return rates[i][1];
    return 0;
}

static int attribute(enum cudaDeviceAttr which) {
    int value = 0;
    cudaDeviceGetAttribute(&value, which, 0);
    return value;
}

static bool describe_device(Settings *settings) {
    int count = 0;
    struct cudaDeviceProp properties;
    QccError error;
    cudaError_t result = cudaGetDeviceCount(&count);
    if (!result)
        result = count ? cudaGetDeviceProperties(&properties, 0) : cudaErrorNoDevice;
    if (result) {
        qcc_cuda_status(result, &error);
        fprintf(stderr, "error: no GPU, so nothing was checked or timed: %s\n", error.message);
        return false;
    }
    int capability = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                     attribute(cudaDevAttrComputeCapabilityMinor);
    int units = attribute(cudaDevAttrMultiProcessorCount),
        kilohertz = attribute(cudaDevAttrClockRate);
    settings->peak_macs = 1e3 * kilohertz * units * macs_per_cycle(capability);
    printf("GPU: %s, sm_%d, %d multiprocessors at %d MHz; ", properties.name, capability, units,
           kilohertz / 1000);
    if (settings->peak_macs)
        printf("INT8 peak %.0f TOPS\n", settings->peak_macs * 2e-12);
    else
        puts("its INT8 peak is not known");
    return true;
}

static void print_speed(const Measurement *m, int64_t batch, const Settings *settings) {
    printf(" %10.1f", (double)batch / m->seconds);
    if (settings->peak_macs)
        printf(" %7.1f%%", 100 * (double)m->int8_macs / m->seconds / settings->peak_macs);
    else
        printf(" %8s", "-");
}

static void print_steps(const Measurement *m) {
    for (int i = 0; i < m->steps.count; i++) {
        const QccStepProfile *own = &m[BY_QCC].steps.items[i],
                             *other = &m[BY_CUBLAS].steps.items[i];
        printf("  %4d %-16s %12" PRId64 " MACs %9.1f us %-19s %9.1f us %s\n", i, own->kernel,
               own->macs, own->seconds * 1e6, own->algorithm, other->seconds * 1e6,
               other->algorithm);
    }
}

static bool report_batch(Fixture *t, const Subject *subject, int64_t batch,
                         const Settings *settings) {
    Measurement m[PROVIDERS];
    measure(t, subject, batch, &settings->effort, m);
    bool equal = m[BY_QCC].equal && m[BY_CUBLAS].equal;
    printf("%-20s %5" PRId64 " %-9s", subject->name, batch, equal ? "same" : "DIFFERENT");
    for (int i = 0; i < PROVIDERS; i++)
        print_speed(&m[i], batch, settings);
    printf(" %6.2f\n", m[BY_CUBLAS].seconds / m[BY_QCC].seconds);
    if (!equal && m[BY_QCC].equal)
        puts("  only the results through cuBLAS differ");
    if (settings->effort.profiles)
        print_steps(m);
    return equal;
}

static bool report(Fixture *t, const Subject *subject, const Settings *settings) {
    int64_t fixed = fixed_batch(subject->program);
    bool equal = report_batch(t, subject, fixed ? fixed : 1, settings);
    return (fixed || settings->batch == 1 || report_batch(t, subject, settings->batch, settings)) &&
           equal;
}

static bool report_network(Fixture *t, const Network *network, const Settings *settings) {
    network_build(t, network, settings->side);
    const Schedule *s = schedule_graph(t->arena, t->g, NULL, &t->diag);
    assert_ok(t, s);
    QccWeights weights = {.pieces = s->pieces.items, .piece_count = s->pieces.count};
    return report(t, &(Subject){network->name, &s->program, weights}, settings);
}

static bool report_bundle(Fixture *t, const char *weights, const char *object,
                          const Settings *settings) {
    fixture_reset(t);
    const char *file = basename(weights);
    Subject subject = {arena_printf(t->arena, "%.*s", (int)strcspn(file, "."), file)};
    void *library = dlopen(object, RTLD_NOW);
    subject.program =
        library ? dlsym(library, arena_printf(t->arena, "%s_program", subject.name)) : NULL;
    QccError error;
    if (!subject.program || qcc_weights_map(weights, &subject.weights, &error) ||
        qcc_weights_check(&subject.weights, subject.program, weights, &error)) {
        fprintf(stderr, "error: %s\n", subject.program ? error.message : dlerror());
        exit(1);
    }
    bool equal = report(t, &subject, settings);
    qcc_weights_unmap(&subject.weights);
    dlclose(library);
    return equal;
}

static double number(double least, double most) {
    char *end;
    double value = strtod(optarg, &end);
    if (end > optarg && !*end && value >= least && value <= most)
        return value;
    fprintf(stderr, "error: '%s' is not a number from %g to %g\n", optarg, least, most);
    exit(2);
}

static Settings read_options(int argc, char **argv) {
    static const struct option options[] = {{"batch", required_argument, NULL, 'b'},
                                            {"side", required_argument, NULL, 's'},
                                            {"seconds", required_argument, NULL, 't'},
                                            {"profile", no_argument, NULL, 'p'},
                                            {"only-bundles", no_argument, NULL, 'o'},
                                            {"only-device", no_argument, NULL, 'd'},
                                            {0}};
    Settings settings = {64, 224, {1}};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == '?')
            exit(2);
        settings.batch = option == 'b' ? (int64_t)number(1, 4096) : settings.batch;
        settings.side = option == 's' ? (int64_t)number(1, 4096) : settings.side;
        settings.effort.seconds = option == 't' ? number(0, 600) : settings.effort.seconds;
        settings.effort.profiles |= option == 'p';
        settings.only_bundles |= option == 'o';
        settings.only_device |= option == 'd';
    }
    return settings;
}

int main(int argc, char **argv) {
    Settings settings = read_options(argc, argv);
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!describe_device(&settings))
        return 1;
    if (settings.only_device)
        return 0;
    printf("%36s %19s %19s\n%-20s %5s %-9s %10s %8s %10s %8s %6s\n", "", "qcc", "cuBLAS im2col",
           "model", "batch", "CPU bytes", "images/s", "of peak", "images/s", "of peak", "ratio");
    Fixture t = {0};
    bool equal = true;
    for (int i = 0; !settings.only_bundles && i < network_count; i++)
        equal &= report_network(&t, &networks[i], &settings);
    for (int i = optind; i + 1 < argc; i += 2)
        equal &= report_bundle(&t, argv[i], argv[i + 1], &settings);
    arena_free(t.arena);
    if (!equal)
        fputs("error: the GPU's results differ from the CPU's\n", stderr);
    return !equal;
}
