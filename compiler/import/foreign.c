/* The files that people pass in place of a model. */
#include "compiler/import/foreign.h"

#include "compiler/data/folder.h"

#include <string.h>

#define MAGIC(text) .magic = (text), .length = sizeof(text) - 1

typedef struct {
    const char *what, *way_out;
    const char *extension; /* each condition that is set must hold */
    const char *magic;
    size_t length, offset;
} Foreign;

static const char saved_model[] = "a TensorFlow SavedModel";
static const char freeze[] = "freeze it with convert_variables_to_constants_v2 and pass the "
                             "GraphDef, or convert it to ONNX with tf2onnx";
static const char from_torch[] = "load it into its network and export that with torch.onnx.export";
static const char paddle_checkpoint[] =
    "a Paddle training checkpoint, which holds weights but no graph";
static const char from_paddle[] = "load it into its network and export that with paddle.jit.save";

static const Foreign foreigners[] = {
    {"a web page", "download the raw file, not the page that shows it", MAGIC("<!DOCTYPE")},
    {"a web page", "download the raw file, not the page that shows it", MAGIC("<!doctype")},
    {"a TensorFlow Lite model",
     "pass the frozen graph that it came from, or convert it with tf2onnx", MAGIC("TFL3"),
     .offset = 4},
    {"an ONNX Runtime .ort file", "pass the .onnx file that it came from", MAGIC("ORTM"),
     .offset = 4},
    {saved_model, freeze, MAGIC("\x08\x01\x12")},
    {saved_model, freeze, MAGIC("saved_model_schema_version")},
    {"a Keras model", freeze, MAGIC("\x89HDF")},
    {"a Keras model", freeze, .extension = ".keras"},
    {paddle_checkpoint, from_paddle, .extension = ".pdparams"},
    {"the weights of a Paddle model", "pass the .pdmodel or .json file beside it, or their folder",
     .extension = ".pdiparams"},
    {"a safetensors file, which holds weights but no graph", from_torch,
     .extension = ".safetensors"},
    {"a NumPy array", "give the model first, and data after --calib or --input",
     MAGIC("\x93NUMPY")},
    {"a NumPy archive", "give the model first, and data after --calib or --input",
     .extension = ".npz"},
    {"an archive", "unpack it and pass the model inside", .extension = ".zip"},
    {"an archive", "unpack it and pass the model inside", MAGIC("\x1f\x8b")},
    {"an archive", "unpack it and pass the model inside", MAGIC("ustar"), .offset = 257},
    {"a PyTorch checkpoint", from_torch, MAGIC("PK\x03\x04")},
    {"a pickle, such as a PyTorch checkpoint", from_torch, MAGIC("\x80\x02")},
    {"a pickle, such as a PyTorch checkpoint", from_torch, MAGIC("\x80\x03")},
    {"a pickle, such as a PyTorch checkpoint", from_torch, MAGIC("\x80\x04")},
    {"a pickle, such as a PyTorch checkpoint", from_torch, MAGIC("\x80\x05")},
};

bool foreign_read_start(Arena *arena, const char *path, Bytes *start, Diag *diag) {
    enum { START_BYTES = 4096 };
    uint8_t *data = arena_alloc(arena, START_BYTES + 1, 1);
    *start = (Bytes){data, 0};
    if (path_is_folder(path))
        return true;
    FILE *stream = file_open(path, diag);
    if (!stream)
        return false;
    start->size = fread(data, 1, START_BYTES, stream);
    fclose(stream);
    return true;
}

static bool matches(const Foreign *f, const char *path, Bytes start) {
    if (f->extension && !path_has_extension(path, f->extension))
        return false;
    return !f->magic || (start.size >= f->offset + f->length &&
                         memcmp(start.data + f->offset, f->magic, f->length) == 0);
}

static bool explain(Diag *diag, const char *path, const char *what, const char *way_out) {
    diag_file_error(diag, path, "is %s", what);
    diag_note(diag, "%s", way_out);
    return false;
}

static bool explain_folder(Arena *arena, const char *folder, Diag *diag) {
    Strings paths;
    if (!folder_list(arena, folder, &paths, diag))
        return false;
    for (int i = 0; i < paths.count; i++) {
        if (!file_check_fetched(paths.items[i], diag))
            return false;
        if (strncmp(path_base(paths.items[i]), "saved_model.pb", strlen("saved_model.pb")) == 0)
            return explain(diag, folder, saved_model, freeze);
    }
    for (int i = 0; i < paths.count; i++)
        if (path_has_extension(paths.items[i], ".pdparams"))
            return explain(diag, paths.items[i], paddle_checkpoint, from_paddle);
    return explain(diag, folder, "a folder that holds no Paddle inference model",
                   "pass the model's own file");
}

bool foreign_explain(Arena *arena, const char *path, Bytes start, Diag *diag) {
    if (path_is_folder(path))
        return explain_folder(arena, path, diag);
    if (!start.size)
        return explain(diag, path, "empty", "export or download the model again");
    for (int i = 0; i < COUNT(foreigners); i++)
        if (matches(&foreigners[i], path, start))
            return explain(diag, path, foreigners[i].what, foreigners[i].way_out);
    return explain(diag, path, "not a model that qcc reads, or is damaged",
                   "qcc reads ONNX, Paddle inference models, frozen TensorFlow graphs and .qir");
}
