#include "compiler/import/tensorflow/graph.h"

#include <string.h>

TfGraph tf_graph_open(Arena *arena, Source *source) {
    TfGraph g = {arena, source};
    for (int i = 0; i < source->nodes.count; i++) {
        SourceNode *node = &source->nodes.items[i];
        for (int k = 0; k < node->outputs.count; k++)
            map_put(arena, &g.producers, node->outputs.items[k].name, node);
    }
    return g;
}

bool tf_op_is(const char *op, const char *ops) {
    for (const char *word = ops; *word; word += strspn(word, " *")) {
        size_t length = strcspn(word, " *");
        if (strncmp(op, word, length) == 0 && (word[length] == '*' || !op[length]))
            return true;
        word += length;
    }
    return false;
}

bool tf_is(const SourceNode *node, const char *ops) {
    return node && tf_op_is(node->op, ops);
}

const char *tf_input(const SourceNode *node, int index) {
    return node && index < node->inputs.count ? node->inputs.items[index].name : "";
}

SourceNode *tf_operand(const TfGraph *g, const SourceNode *node, int index) {
    enum { LONGEST_CHAIN = 16 }; /* a damaged graph may have a cycle */
    SourceNode *found = map_get(&g->producers, tf_input(node, index));
    for (int i = 0; i < LONGEST_CHAIN && tf_is(found, "Identity"); i++)
        found = map_get(&g->producers, tf_input(found, 0));
    return found;
}

const Tensor *tf_constant(const SourceNode *node) {
    const SourceAttr *value = tf_is(node, "Const") ? source_attr(node, "value") : NULL;
    return value ? value->tensor : NULL;
}

bool tf_is_channels_last(const SourceNode *node) {
    const SourceAttr *format = source_attr(node, "data_format");
    return !format || !format->strings.count || strncmp(format->strings.items[0], "NC", 2) != 0;
}

bool tf_is_effect(const SourceNode *node) {
    return tf_is(node,
                 "Assert Print PrintV2 Save* Restore* MergeV2Checkpoints ShardedFile* Assign* "
                 "Apply* ResourceApply* SparseApply* ResourceSparseApply* ScalarSummary "
                 "HistogramSummary ImageSummary AudioSummary* TensorSummary* MergeSummary "
                 "Write* IsVariableInitialized VarIsInitializedOp InitializeTable* "
                 "LookupTableImport* MakeIterator Queue*");
}

Map tf_readers(const TfGraph *g) {
    Map readers = {0};
    for (int i = 0; i < g->source->nodes.count; i++) {
        SourceNode *node = &g->source->nodes.items[i];
        for (int k = 0; k < node->inputs.count; k++) {
            SourceNodes *list = map_get(&readers, tf_input(node, k));
            list = list ? list : NEW(g->arena, SourceNodes);
            LIST_PUSH(g->arena, list, node);
            map_put(g->arena, &readers, tf_input(node, k), list);
        }
    }
    return readers;
}
