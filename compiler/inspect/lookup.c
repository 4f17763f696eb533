/* Reads explain.json. */
#include "compiler/data/text.h"
#include "compiler/inspect/explanation.h"
#include "compiler/inspect/names.h"

#include <string.h>

bool explanation_read(Arena *arena, const char *folder, Explanation *e, Diag *diag) {
    *e = (Explanation){path_join(arena, folder, "explain.json")};
    if (!path_is_file(e->path)) {
        diag_file_error(diag, folder, "%s",
                        path_is_folder(folder) ? "has no explain.json"
                                               : "is not a bundle's folder");
        diag_note(diag, "`qcc compile MODEL -o DIR` writes it, with the bundle");
        return false;
    }
    e->root =
        json_read_versioned(arena, e->path, "a bundle's explanation", EXPLANATION_VERSION, diag);
    if (!e->root)
        return false;
    return json_is_array(json_object_get(e->root, "nodes")) ||
           diag_file_error(diag, e->path, "does not explain a bundle; compile the model again");
}

static json_t *named(const json_t *list, const char *name, Arena *arena, Strings *passed) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *own = json_text_at(json_array_get(list, i), "name");
        if (strcmp(own, name) == 0)
            return json_array_get(list, i);
        LIST_PUSH(arena, passed, own);
    }
    return NULL;
}

json_t *explanation_find(Arena *arena, const Explanation *e, const char *name, json_t **tensor,
                         Diag *diag) {
    const json_t *nodes = json_object_get(e->root, "nodes");
    const char *wanted = utf8_repair(arena, name);
    Strings known = {0};
    json_t *node = named(nodes, wanted, arena, &known);
    *tensor = json_array_get(json_object_get(node, "tensors"), 0);
    for (size_t i = 0; !node && i < json_array_size(nodes); i++) {
        *tensor =
            named(json_object_get(json_array_get(nodes, i), "tensors"), wanted, arena, &known);
        node = *tensor ? json_array_get(nodes, i) : NULL;
    }
    if (!node)
        names_refuse(arena, path_folder(arena, e->path), name, known, diag);
    return node;
}
