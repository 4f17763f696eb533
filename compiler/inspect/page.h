/* --report: one HTML file that needs nothing else. Its markup, style and scripts are in page/. */
#ifndef QCC_COMPILER_INSPECT_PAGE_H
#define QCC_COMPILER_INSPECT_PAGE_H

#include "compiler/report.h"
#include "passes/quantize/statistics.h"

typedef struct {
    const Report *report;         /* whose graph's journal has kept the stages */
    const char *explanation;      /* the text of explain.json */
    const Statistics *statistics; /* NULL in a float build */
} Page;

/* Makes the file's folder if need be. */
bool page_write(const Page *page, const char *path, Diag *diag);

/* Made by CMakeLists.txt from the files in page/. */
extern const unsigned char page_html[], page_css[], page_js[];

#endif
