/* Tokens of the protobuf text format. A number is a loose word until its field gives it a type. */
%option reentrant bison-bridge bison-locations noyywrap nounput noinput nodefault
%option never-interactive 8bit prefix="protobuf_yy" extra-type="Syntax *"

%top{
#include "protobuf.tab.h"
#define YYSTYPE PROTOBUF_YYSTYPE
#define YYLTYPE Location
}

%{
#define YY_USER_ACTION *yylloc = syntax_advance(yyextra, yytext, yyleng);
#define WORD(token) return yylval->word = arena_strdup(yyextra->arena, yytext), token
%}

/* No token holds a zero byte, at each of which flex would scan the token again. */
COMMENT #[^\r\n\0]*

%%

[ \t\r\n\f\v]+|{COMMENT} ;

[A-Za-z_][A-Za-z0-9_]* WORD(NAME);
[-.0-9][-+.A-Za-z0-9_]* WORD(NUMBER);
\"([^"\\\n\0]|\\[^\n\0])*\"|'([^'\\\n\0]|\\[^\n\0])*' {
    return syntax_bytes(yyextra, *yylloc, yytext, yyleng, &yylval->bytes) ? STRING : INVALID;
}
[{}<>\[\]:,;] return *yytext;

<<EOF>> {
    *yylloc = yyextra->next;
    yyterminate();
}
. {
    syntax_stray(yyextra, *yylloc, *yytext);
    return INVALID;
}

%%

bool protobuf_parse_fields(ProtobufBuilder *b, Bytes text) {
    yyscan_t scanner;
    if (yylex_init_extra(&b->syntax, &scanner) != 0)
        return diag_error(b->syntax.diag, "out of memory");
    text = bytes_skip_bom(text);
    yy_scan_bytes((const char *)text.data, (int)text.size, scanner);
    bool parsed = protobuf_yyparse(scanner, b) == 0;
    yylex_destroy(scanner);
    return parsed;
}
