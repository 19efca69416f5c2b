"""What each language calls its parts. This table is all that the checks know of any grammar.

A part is a node's type, or `type.field` for one child of it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Grammar(NamedTuple):
    loader: str  # module:function
    headers: str  # a pattern whose groups find the names of functions and classes, quickly and roughly
    functions: str
    classes: str
    calls: str
    defines: str  # where a name is that of a function or type
    declares: str  # of a variable, parameter or field
    assigns: str
    imports: str = ""
    matches: str = ""  # where a name declares a variable, unless it is capitalised
    keys: str = ""  # of a named argument, or of an entry in a literal
    wrappers: str = ""  # what may stand between a name and those places
    names: str = ""  # beside identifiers
    statements: str = "expression_statement"  # whose value is thrown away
    constructor: str = ""
    instantiator: str = ""  # the method of a class that calls its constructor
    opening: str = r"\("  # a pattern for what stands in a call, and so leads to it
    awaiting: str = "await {}"
    receiver: str = "(?!)"  # these are patterns, for a parameter's text
    variadic: str = r"\.\.\."
    named_only: str = "(?!)"
    spread: str = r"^\.\.\.|\.\.\.$"  # and for an argument's


_TYPED_HEADER = (
    r"\n[ \t]*+(?!return\b|new\b|else\b|throw\b|await\b)(?:[\w:<>,\[\]?.]++[ \t*&]++)++(?:\w++::)*+(\w++)(?:<.*?>)?\("
)
_C = Grammar(
    "tree_sitter_c:language",
    headers=_TYPED_HEADER + r"|\n(?:#define |\w++::)?(\w++) ?\(",
    functions="function_definition lambda_expression",
    classes="class_specifier struct_specifier",
    calls="call_expression new_expression",
    defines="function_declarator.declarator preproc_function_def.name type_definition.declarator "
    "class_specifier.name alias_declaration.name",
    declares="declaration.declarator parameter_declaration.declarator optional_parameter_declaration.declarator "
    "field_declaration.declarator for_range_loop.declarator enumerator.name preproc_def.name preproc_params",
    assigns="assignment_expression.left",
    keys="field_designator field_initializer",
    wrappers="init_declarator.declarator pointer_declarator array_declarator.declarator reference_declarator "
    "parenthesized_declarator structured_binding_declarator qualified_identifier.name field_expression.field",
    names="preproc_arg",
    receiver="^void$",
)
_JAVASCRIPT = Grammar(
    "tree_sitter_javascript:language",
    headers=r"\n[ \t]*+(?:(?:export|default|async|static|public|private|protected|abstract|const|let|var) )*+(?:"
    r"(?:function|class)[ *]++(\w++)|(?:\w++\.)*+#?(\w++) ?[=:] ?(?:async ?)?(?:function|[(<])"
    r"|#?(\w++) ?(?:<.*?>)?\((?:\n|.*[{:]))",
    functions="function_declaration function_expression generator_function_declaration arrow_function "
    "method_definition",
    classes="class_declaration abstract_class_declaration class",
    calls="call_expression new_expression",
    defines="function_declaration.name generator_function_declaration.name method_definition.name "
    "class_declaration.name abstract_class_declaration.name interface_declaration.name type_alias_declaration.name "
    "enum_declaration.name method_signature.name abstract_method_signature.name function_signature.name "
    "function_expression.name",
    declares="variable_declarator.name formal_parameters required_parameter.pattern optional_parameter.pattern "
    "arrow_function.parameter for_in_statement.left catch_clause.parameter field_definition.property "
    "public_field_definition.name property_signature.name enum_assignment.name enum_body",
    assigns="assignment_expression.left",
    imports="import_specifier import_clause namespace_import",
    keys="pair.key pair_pattern.key",
    wrappers="object_pattern array_pattern rest_pattern pair_pattern.value assignment_pattern.left "
    "object_assignment_pattern.left member_expression.property",
    names="shorthand_property_identifier_pattern",
    constructor="constructor",
    receiver=r"^this\b",
    variadic=r"^\.\.\.",
)

GRAMMARS = {
    "C": _C,
    "C++": _C._replace(loader="tree_sitter_cpp:language"),
    "C#": Grammar(
        "tree_sitter_c_sharp:language",
        headers=_TYPED_HEADER,
        functions="method_declaration constructor_declaration local_function_statement lambda_expression "
        "accessor_declaration",
        classes="class_declaration struct_declaration interface_declaration record_declaration",
        calls="invocation_expression object_creation_expression",
        defines="method_declaration.name constructor_declaration.name local_function_statement.name "
        "class_declaration.name struct_declaration.name interface_declaration.name record_declaration.name "
        "enum_declaration.name",
        declares="variable_declarator.name parameter.name parameter_list.name property_declaration.name "
        "enum_member_declaration.name foreach_statement.left declaration_expression.name declaration_pattern.name "
        "catch_declaration.name lambda_expression.parameters",
        assigns="assignment_expression.left",
        keys="argument.name",
        wrappers="tuple_pattern member_access_expression.name",
        names="implicit_parameter",
        receiver=r"^this\b",
        variadic=r"^params\b",
    ),
    "Go": Grammar(
        "tree_sitter_go:language",
        headers=r"\nfunc (?:\([^)\n]*+\) )?(\w++)",
        functions="function_declaration method_declaration func_literal",
        classes="",
        calls="call_expression",
        defines="function_declaration.name method_declaration.name method_elem.name type_spec.name type_alias.name",
        declares="parameter_declaration.name variadic_parameter_declaration.name var_spec.name const_spec.name "
        "field_declaration.name short_var_declaration.left range_clause.left type_switch_statement.alias",
        assigns="assignment_statement.left",
        imports="import_spec.name",
        keys="keyed_element.key",
        wrappers="expression_list selector_expression.field literal_element",
        variadic=r"^\w* ?\.\.\.",
    ),
    "Java": Grammar(
        "tree_sitter_java:language",
        headers=_TYPED_HEADER,
        functions="method_declaration constructor_declaration lambda_expression",
        classes="class_declaration interface_declaration enum_declaration record_declaration",
        calls="method_invocation object_creation_expression explicit_constructor_invocation",
        defines="method_declaration.name constructor_declaration.name class_declaration.name "
        "interface_declaration.name enum_declaration.name record_declaration.name",
        declares="variable_declarator.name formal_parameter.name catch_formal_parameter.name resource.name "
        "enhanced_for_statement.name enum_constant.name lambda_expression.parameters inferred_parameters "
        "instanceof_expression.name",
        assigns="assignment_expression.left",
        imports="import_declaration",
        wrappers="field_access.field scoped_identifier.name",
    ),
    "JavaScript": _JAVASCRIPT,
    "PHP": Grammar(
        "tree_sitter_php:language_php",
        headers=r"function &?(\w++)|class (\w++)",
        functions="function_definition method_declaration anonymous_function arrow_function",
        classes="class_declaration trait_declaration interface_declaration",
        calls="function_call_expression member_call_expression nullsafe_member_call_expression "
        "scoped_call_expression object_creation_expression",
        defines="function_definition.name method_declaration.name class_declaration.name trait_declaration.name "
        "interface_declaration.name enum_declaration.name",
        declares="simple_parameter.name variadic_parameter.name property_promotion_parameter.name "
        "property_element.name const_element enum_case.name catch_clause.name pair",
        assigns="assignment_expression.left",
        imports="namespace_use_clause",
        keys="argument.name",
        wrappers="variable_name list_literal by_ref member_access_expression.name qualified_name",
        names="name",
        constructor="__construct",
    ),
    "Python": Grammar(
        "tree_sitter_python:language",
        headers=r"def (\w++)|class (\w++)",
        functions="function_definition lambda",
        classes="class_definition",
        calls="call",
        defines="function_definition.name class_definition.name",
        declares="parameters lambda_parameters default_parameter.name typed_default_parameter.name typed_parameter "
        "for_statement.left for_in_clause.left as_pattern_target",
        assigns="assignment.left named_expression.name",
        imports="import_statement.name import_from_statement.name aliased_import",
        keys="keyword_argument.name",
        wrappers="pattern_list tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern dotted_name "
        "attribute.attribute",
        statements="expression_statement block module",
        constructor="__init__",
        receiver=r"^(self|cls)\b|^/$",
        variadic=r"^\*",
        spread=r"^\*",
    ),
    "Ruby": Grammar(
        "tree_sitter_ruby:language",
        headers=r"def (?:self\.)?(\w++)|class (?:\w++::)*+(\w++)",
        functions="method singleton_method",
        classes="class module",
        calls="call",
        defines="method.name singleton_method.name class.name module.name alias.name",
        declares="method_parameters block_parameters lambda_parameters optional_parameter.name "
        "keyword_parameter.name splat_parameter hash_splat_parameter block_parameter exception_variable for.pattern",
        assigns="assignment.left operator_assignment.left",
        keys="pair.key",
        wrappers="left_assignment_list destructured_parameter setter scope_resolution.name",
        names="constant instance_variable class_variable hash_key_symbol simple_symbol",
        statements="body_statement block_body then else do begin ensure program",
        constructor="initialize",
        instantiator="new",
        opening=r"\(|(?<=[\w?!] )[\w'\":@]",
        receiver="^&",
        variadic=r"^\*|^\.\.\.",
        named_only=r"^\w+:",
        spread=r"^\*|^\.\.\.",
    ),
    "Rust": Grammar(
        "tree_sitter_rust:language",
        headers=r"fn (\w++)",
        functions="function_item closure_expression",
        classes="impl_item trait_item",
        calls="call_expression",
        defines="function_item.name function_signature_item.name struct_item.name enum_item.name trait_item.name "
        "type_item.name mod_item.name macro_definition.name",
        declares="let_declaration.pattern parameter.pattern closure_parameters "
        "for_expression.pattern field_declaration.name enum_variant.name const_item.name "
        "static_item.name",
        assigns="assignment_expression.left",
        matches="match_pattern let_condition.pattern",
        imports="use_declaration use_list use_as_clause",
        keys="field_initializer.field",
        wrappers="tuple_pattern mut_pattern ref_pattern reference_pattern slice_pattern field_pattern struct_pattern "
        "tuple_struct_pattern field_expression.field scoped_identifier.name",
        awaiting="{}.await",
        receiver=r"^[&'\w ]*\bself\b|^#",
    ),
    "TypeScript": _JAVASCRIPT._replace(loader="tree_sitter_typescript:language_typescript"),
}
NO_GRAMMAR = Grammar("", "(?!)", "", "", "", "", "", "")
_BY_ENDING = {
    "h": GRAMMARS["C++"],  # which reads C too
    "tsx": _JAVASCRIPT._replace(loader="tree_sitter_typescript:language_tsx"),
    **dict.fromkeys(("astro", "svelte", "vue"), NO_GRAMMAR),  # mostly markup
}
_FAMILIES = {"C++": "C", "TypeScript": "JavaScript", "Groovy": "Java", "Kotlin": "Java", "Scala": "Java"}


def grammar_of(path: str, language: str) -> Grammar:
    return _BY_ENDING.get(path.rpartition(".")[2].lower(), GRAMMARS.get(language, NO_GRAMMAR))


def headers_in(text: str, grammar: Grammar) -> Iterator[tuple[str, int]]:
    """The names of what seem to be functions and classes, with their offsets."""
    for match in re.finditer(grammar.headers, "\n" + text) if grammar.loader else ():
        yield match[match.lastindex or 0], match.start(match.lastindex or 0) - 1


def family_of(language: str) -> str:
    """Languages of one family use each other's names."""
    return _FAMILIES.get(language, language)
