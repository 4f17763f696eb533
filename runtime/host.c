#include "runtime/host.h"

#include "runtime/error.h"

#include <limits.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const isa_names[] = {"portable",    "avx2", "avx-vnni",
                                        "avx512-vnni", "neon", "neon-dot"};

#ifdef QCC_ARM_KERNELS
enum { LEAST_ISA = QCC_ISA_NEON };
#else
enum { LEAST_ISA = QCC_ISA_PORTABLE };
#endif

#ifdef QCC_X86_KERNELS
#include <cpuid.h>

/* Not every compiler's __builtin_cpu_supports knows this one. */
static bool has_avx_vnni(void) {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & 1U << 4);
}

bool qcc_host_has_amx(void) {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (edx & 1U << 25);
}

static bool cpu_has(QccIsa isa) {
    __builtin_cpu_init();
    if (isa > QCC_ISA_AVX512_VNNI || !__builtin_cpu_supports("avx2") ||
        !__builtin_cpu_supports("fma"))
        return false;
#ifdef QCC_EMULATED
    isa = QCC_ISA_AVX2;
#endif
    if (isa == QCC_ISA_AVX512_VNNI)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512vnni");
    return isa == QCC_ISA_AVX2 || has_avx_vnni();
}
#else
bool qcc_host_has_amx(void) {
    return false;
}

#ifdef QCC_ARM_KERNELS
#include <sys/auxv.h>

static bool cpu_has(QccIsa isa) {
    return isa == QCC_ISA_NEON_DOT && getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}
#else
static bool cpu_has(QccIsa isa) {
    return isa == QCC_ISA_PORTABLE;
}
#endif
#endif

const char *qcc_isa_name(QccIsa isa) {
    return isa_names[isa];
}

bool qcc_host_is_capped(void) {
    const char *cap = getenv("QCC_ISA");
    return cap && *cap;
}

QccStatus qcc_host_isa(const char *cap, QccIsa *isa, QccError *error) {
    cap = cap ? cap : getenv("QCC_ISA");
    int level = QCC_ISA_NEON_DOT;
    while (cap && *cap && level >= 0 && strcmp(cap, isa_names[level]) != 0)
        level--;
    if (level < 0)
        return qcc_fail(error, QCC_BAD_ARGUMENT,
                        "QCC_ISA is '%.100s', but must be portable, avx2, avx-vnni, avx512-vnni, "
                        "neon or neon-dot",
                        cap);
    while (level > LEAST_ISA && !cpu_has((QccIsa)level))
        level--;
    *isa = (QccIsa)qcc_max(level, LEAST_ISA);
    return QCC_OK;
}

QccStatus qcc_host_provider(const char *name, QccProvider *provider, QccError *error) {
    name = name ? name : getenv("QCC_PROVIDER");
    if (!name || !*name)
        *provider = QCC_PROVIDER_BEST;
    else if (strcmp(name, "own") == 0)
        *provider = QCC_PROVIDER_OWN;
    else if (strcmp(name, "onednn") == 0)
        *provider = QCC_PROVIDER_ONEDNN;
    else if (strcmp(name, "cublas") == 0)
        *provider = QCC_PROVIDER_CUBLAS;
    else
        return qcc_fail(error, QCC_BAD_ARGUMENT,
                        "QCC_PROVIDER is '%.100s', but must be own, onednn or cublas", name);
    return QCC_OK;
}

/* The first two numbers of a file; 0 for what is absent or is not a number. */
static void read_numbers(const char *folder, const char *name, long long numbers[2]) {
    char path[PATH_MAX], line[64] = "", *rest = line;
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = length < (int)sizeof path ? fopen(path, "re") : NULL;
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

/* Rounds down: a spinning thread beyond the quota gets the whole group paused. */
static int folder_cpus(const char *folder, bool unified) {
    long long quota[2], period[2];
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (!unified) {
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    if (quota[0] <= 0 || quota[1] <= 0)
        return INT_MAX;
    return (int)qcc_min(qcc_max(quota[0] / quota[1], 1), INT_MAX);
}

/* A group is held to the quotas of all groups above it too. */
static int group_cpus(const char *root, const char *group, bool unified) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s%s/", root, unified ? "" : "/cpu", group) >= PATH_MAX)
        return INT_MAX;
    int cpus = INT_MAX;
    for (char *slash = strrchr(folder, '/'); slash && slash >= folder + strlen(root);
         slash = strrchr(folder, '/')) {
        *slash = '\0';
        cpus = (int)qcc_min(cpus, folder_cpus(folder, unified));
    }
    return cpus;
}

int qcc_cgroup_cpus(const char *membership, const char *root) {
    FILE *file = fopen(membership, "re");
    if (!file)
        return INT_MAX;
    int cpus = INT_MAX;
    char line[PATH_MAX];
    /* Each line is ID:CONTROLLERS:GROUP, without controllers in cgroup v2. */
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(controllers + 1, ':') : NULL;
        if (!group)
            continue;
        bool unified = group == controllers + 1;
        *controllers = *group = ',';
        const char *cpu = strstr(controllers, ",cpu,");
        if (unified || (cpu && cpu < group))
            cpus = (int)qcc_min(cpus, group_cpus(root, group + 1, unified));
    }
    fclose(file);
    return cpus;
}

int qcc_host_cpus(void) {
    /* Unlike this thread's own mask, OpenMP's count is not narrowed by OMP_PROC_BIND. */
    return (int)qcc_min(omp_get_num_procs(),
                        qcc_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup"));
}
