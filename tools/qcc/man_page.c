/* qcc --man: the man page, from the tables of commands and options. */
#include "tools/qcc/options.h"

#include "codegen/c_text.h"

/* Prints text that roff must take literally. */
static void print_text(const char *text) {
    for (const char *c = text; *c; c++) {
        if (*c == '.' && (c == text || c[-1] == '\n'))
            fputs("\\&", stdout);
        const char *escape = *c == '-' ? "\\-" : *c == '\\' ? "\\e" : *c == '\'' ? "\\(aq" : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*c);
    }
}

static void print_term(const char *bold, const char *italic) {
    fputs("\\fB", stdout);
    print_text(bold);
    fputs("\\fR \\fI", stdout);
    print_text(italic ? italic : "");
    fputs("\\fR\n", stdout);
}

static void print_entry(const char *bold, const char *italic, const char *meaning) {
    puts(".TP");
    print_term(bold, italic);
    print_text(meaning);
    putchar('\n');
}

static void print_command(Arena *arena, const Command *c) {
    printf(".SH QCC %s\n", c_upper_words(arena, c->name));
    print_term(arena_printf(arena, "qcc %s", c->name),
               arena_printf(arena, "%s %s", c->operand, c->usage));
    for (const Option *o = option_table; o->name; o++) {
        if (!(o->commands & c->bit))
            continue;
        if (!o->set)
            printf(".SS %s\n", o->name);
        else if (o->help)
            print_entry(o->name, o->value, o->help);
    }
    puts(".SS Examples\n.nf");
    print_text(c->examples);
    puts(".fi");
}

void man_page_print(Arena *arena) {
    puts(".TH QCC 1 \"\" \"qcc " QCC_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\nqcc \\- compile a trained model into a fast INT8 C library\n.SH SYNOPSIS");
    print_term("qcc", "COMMAND OPERAND [options]");
    puts(".SH DESCRIPTION\n"
         "qcc takes an ONNX, PaddlePaddle or TensorFlow model and sample inputs, and writes a\n"
         "bundle: a folder with C that runs the model on the qcc runtime, and its weights.\n"
         "DATA is an .npy or .npz array, a JPEG or PNG image, a list of such files, or a folder.");
    for (const Command *const *c = commands; *c; c++)
        print_entry((*c)->name, NULL, (*c)->summary);
    for (const Query *q = queries; q->name; q++)
        print_entry(q->name, q->value, q->help);
    for (const Command *const *c = commands; *c; c++)
        print_command(arena, *c);
    puts(".SH EXIT STATUS\n" EXIT_STATUSES "\n.SH ENVIRONMENT");
    print_entry("CC", NULL, "the C compiler for run, eval, bench and --shared; default: cc");
    print_entry("TMPDIR", NULL, "where it works");
    print_entry("QCC_ISA", NULL, "the latest instruction set to use, such as avx2 or portable");
    print_entry("QCC_PROVIDER", NULL, "own, onednn or cublas: who computes the sums of layers");
    puts(".SH SEE ALSO");
    print_text("quantize_graph(1), graph_to_dot(1), and the manual: share/doc/qcc/README.md\n");
}
