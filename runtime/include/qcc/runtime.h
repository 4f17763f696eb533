/* The API of a compiled model. Usable from C and C++. No function prints, exits or keeps state
 * outside its handles. */
#ifndef QCC_RUNTIME_H
#define QCC_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define QCC_MAX_RANK 8

typedef enum {
    QCC_OK,
    QCC_BAD_ARGUMENT,
    QCC_BAD_SHAPE,
    QCC_BAD_DATA,    /* such as an index out of range */
    QCC_BAD_WEIGHTS, /* missing, damaged, or from another compile */
    QCC_NO_MEMORY,
    QCC_UNSUPPORTED,
    QCC_NO_DEVICE, /* no GPU that the bundle can run on, or no driver */
    QCC_DEVICE_FAILED,
} QccStatus;

/* A bool is one byte, 0 or 1. */
typedef enum { QCC_F32, QCC_I32, QCC_I64, QCC_BOOL, QCC_U8, QCC_I8 } QccType;

/* Calls that can fail take one of these, or NULL, and explain the failure in it. */
typedef struct {
    char message[512];
} QccError;

/* Dense and row-major, in the caller's memory. */
typedef struct {
    void *data;
    int rank;
    int64_t shape[QCC_MAX_RANK];
    size_t capacity; /* outputs only: how many elements `data` has room for */
} QccTensor;

/* An input or an output of the model. */
typedef struct {
    const char *name;
    QccType type;
    int rank;
    int64_t shape[QCC_MAX_RANK]; /* -1 where it varies */
} QccPort;

/* What a bundle's C file defines, as NAME_program. */
typedef struct QccProgram QccProgram;
/* A program with its weights packed for this CPU. Any number of threads may share it. */
typedef struct QccModel QccModel;
/* The working memory of one run at a time. */
typedef struct QccInstance QccInstance;

int qcc_input_count(const QccProgram *program);
int qcc_output_count(const QccProgram *program);
/* A port with a NULL name if `index` is out of range. */
QccPort qcc_input(const QccProgram *program, int index);
QccPort qcc_output(const QccProgram *program, int index);
size_t qcc_type_size(QccType type);

QccStatus qcc_model_load(const QccProgram *program, const char *weights_path, QccModel **model,
                         QccError *error);
/* The bytes of the weights file, which the model does not keep. */
QccStatus qcc_model_load_memory(const QccProgram *program, const void *weights, size_t size,
                                QccModel **model, QccError *error);
/* The instruction set in use, spelled as for QCC_ISA; for a GPU, as in "sm_86". */
const char *qcc_model_isa(const QccModel *model);
/* After its instances. Accepts NULL. */
void qcc_model_free(QccModel *model);

/* With 0 threads it uses the CPUs that affinity and the container's quota allow. */
QccStatus qcc_instance_create(QccModel *model, int threads, QccInstance **instance,
                              QccError *error);
int qcc_instance_threads(const QccInstance *instance);
/* Accepts NULL. */
void qcc_instance_free(QccInstance *instance);

/* Plans for the shapes of `inputs`, and sets the rank, shape and capacity of each output to the
 * most that a run can give. Touches no `data`. Optional where the caller knows the sizes. */
QccStatus qcc_prepare(QccInstance *instance, const QccTensor *inputs, QccTensor *outputs,
                      QccError *error);
/* Fills each output's data and sets its true shape. Allocates only if the input shapes changed. */
QccStatus qcc_run(QccInstance *instance, const QccTensor *inputs, QccTensor *outputs,
                  QccError *error);

/* One step of the last run. The strings last until the instance is next used. */
typedef struct {
    const char *name;      /* the model's nodes that it computes */
    const char *kernel;    /* as in "conv" */
    const char *algorithm; /* as in "int8 direct"; may be empty */
    int64_t macs;
    double seconds;
} QccStepProfile;

/* While enabled, runs time each step. */
void qcc_profile_enable(QccInstance *instance, int enabled);
int qcc_profile_count(const QccInstance *instance);
QccStepProfile qcc_profile_step(const QccInstance *instance, int index);

#ifdef __cplusplus
}
#endif

#endif
