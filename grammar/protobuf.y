/* The grammar of the protobuf text format. */
%define api.pure full
%define api.prefix {protobuf_yy}
%define api.location.type {Location}
%define parse.error verbose
%locations
%param {void *scanner}
%parse-param {ProtobufBuilder *b}
%expect 0

%code requires {
#include "grammar/protobuf_builder.h"
}

%code {
int protobuf_yylex(PROTOBUF_YYSTYPE *value, Location *at, void *scanner);

static void protobuf_yyerror(const Location *at, void *scanner, ProtobufBuilder *b,
                             const char *message) {
    (void)scanner;
    syntax_parser_error(&b->syntax, *at, message);
}

#define REQUIRE(ok) do { if (!(ok)) YYABORT; } while (0)
}

%initial-action { @$ = (Location){1, 1}; }

%union {
    const char *word;
    Bytes bytes;
    StringPieces pieces;
}

%token END 0 "end of file"
%token INVALID "invalid text"
%token <word> NAME "name" NUMBER "number"
%token <bytes> STRING "string"
%type <pieces> strings

%%

fields: %empty | fields field separator;
separator: %empty | ',' | ';';
field: name ':' value | name ':' list | name message | name list;
name: NAME { protobuf_select_field(b, $1); };

list: '[' ']' | '[' values ']';
values: value | values ',' value;
value:
    message
  | NAME { REQUIRE(protobuf_add_word(b, @1, $1)); }
  | NUMBER { REQUIRE(protobuf_add_word(b, @1, $1)); }
  | strings { REQUIRE(protobuf_add_string(b, @1, $1)); };
strings:
    STRING { $$ = (StringPieces){0}; LIST_PUSH(b->syntax.arena, &$$, $1); }
  | strings STRING { $$ = $1; LIST_PUSH(b->syntax.arena, &$$, $2); };

message: '{' body '}' | '<' body '>';
body: { REQUIRE(protobuf_open_message(b, @$)); } fields { b->open.count--; };
