/* Tokens of .qir. Inside brackets there are no keywords and no line ends, so a dimension or an
 * attribute can have any name. */
%option reentrant bison-bridge bison-locations noyywrap nounput noinput nodefault
%option never-interactive 8bit prefix="qir_yy" extra-type="Syntax *"

%top{
#include "qir.tab.h"
#define YYSTYPE QIR_YYSTYPE
#define YYLTYPE Location
}

%{
#define YY_USER_ACTION \
    *yylloc = syntax_advance(yyextra, yytext, yyleng); \
    if (yyextra->failed) \
        return INVALID;
#define LEAF(kind, text) (yylval->expr = expr_leaf(yyextra, kind, *yylloc, text))
#define TOKEN(kind, token) return LEAF(kind, arena_strdup(yyextra->arena, yytext)), token
%}

%s INSIDE

/* No token holds a zero byte, at each of which flex would scan the token again. */
COMMENT #[^\r\n\0]*
LABEL [A-Za-z0-9_.]+
DECIMAL ([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?

%%

[ \t\r]+|{COMMENT} ;
<INSIDE>\n ;
\n {
    yyextra->terms = 0;
    return END_OF_LINE;
}

<INITIAL>{
qir return QIR;
data return DATA;
inputs return INPUTS;
outputs return OUTPUTS;
scales return SCALES;
zero_points return ZERO_POINTS;
named return NAMED;
range return RANGE;
to return TO;
chosen return CHOSEN;
from return FROM;
float return FLOAT;
float_result return FLOAT_RESULT;
none TOKEN(EXPR_NAME, NONE);
}

[A-Za-z_][A-Za-z0-9_]* TOKEN(EXPR_NAME, NAME);
"%"{LABEL} TOKEN(EXPR_NAME, LABEL);
!{LABEL} TOKEN(EXPR_NAME, SCALES_NAME);
{DECIMAL}|0x[0-9a-fA-F]+ TOKEN(EXPR_NUMBER, NUMBER);
@[0-9]{1,18}:[0-9a-f]{8} TOKEN(EXPR_STRING, PLACE);
\"([^"\\\n\0]|\\[^\n\0])*\" {
    LEAF(EXPR_STRING, syntax_string(yyextra, *yylloc, yytext, yyleng));
    return yyextra->failed ? INVALID : STRING;
}
"..." {
    syntax_error(yyextra, *yylloc, "the elements were left out when this was printed; "
                                   "write the graph with -o FILE.qir or --dump-dir");
    return INVALID;
}

[\[{(] {
    yyextra->open_brackets++;
    BEGIN(INSIDE);
    return *yytext;
}
[\]})] {
    BEGIN(--yyextra->open_brackets > 0 ? INSIDE : INITIAL);
    return *yytext;
}
[-+*=,:?] return *yytext;

<<EOF>> {
    *yylloc = yyextra->next;
    yyterminate();
}
. {
    syntax_stray(yyextra, *yylloc, *yytext);
    return INVALID;
}

%%

bool qir_parse_lines(QirReader *r, Bytes text) {
    yyscan_t scanner;
    if (yylex_init_extra(&r->syntax, &scanner) != 0)
        return diag_error(r->syntax.diag, "out of memory");
    text = bytes_skip_bom(text);
    yy_scan_bytes((const char *)text.data, (int)text.size, scanner);
    bool parsed = qir_yyparse(scanner, r) == 0;
    yylex_destroy(scanner);
    return parsed && !r->syntax.failed;
}
