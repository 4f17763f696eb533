#include "compiler/import/source.h"

#include <string.h>

#define FORMAT(name) extern const Format name##_format;
#include "compiler/import/formats.def"
#undef FORMAT

const Format *const import_formats[] = {
#define FORMAT(name) &name##_format,
#include "compiler/import/formats.def"
#undef FORMAT
    NULL};

const Format *source_format(const char *path, Bytes start) {
    const Format *const *format = import_formats;
    while (*format && !(*format)->recognise(path, start))
        format++;
    return *format;
}

const SourceAttr *source_attr(const SourceNode *node, const char *name) {
    for (int i = 0; i < node->attrs.count; i++)
        if (strcmp(node->attrs.items[i].name, name) == 0)
            return &node->attrs.items[i];
    return NULL;
}

const char *source_node_name(const SourceNode *node) {
    if (node->name && *node->name)
        return node->name;
    return node->outputs.count && *node->outputs.items[0].name ? node->outputs.items[0].name
                                                               : node->op;
}
