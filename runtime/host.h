/* What this machine and the environment allow. */
#ifndef QCC_RUNTIME_HOST_H
#define QCC_RUNTIME_HOST_H

#include "runtime/kernel.h"

/* The best instruction set that the CPU has, up to `cap`. A NULL cap reads QCC_ISA. */
QccStatus qcc_host_isa(const char *cap, QccIsa *isa, QccError *error);
const char *qcc_isa_name(QccIsa isa);
/* Whether QCC_ISA is set. */
bool qcc_host_is_capped(void);
/* Whether the CPU has AMX's INT8 tiles, which only oneDNN uses. */
bool qcc_host_has_amx(void);
/* A NULL name reads QCC_PROVIDER. */
QccStatus qcc_host_provider(const char *name, QccProvider *provider, QccError *error);

/* How many CPUs affinity and the container's quota allow. */
int qcc_host_cpus(void);
/* The whole CPUs that the tightest quota allows, or INT_MAX. `membership` is a file like
 * /proc/self/cgroup and `root` a folder like /sys/fs/cgroup. */
int qcc_cgroup_cpus(const char *membership, const char *root);

#endif
