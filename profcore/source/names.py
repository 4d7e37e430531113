"""What a function's symbol or demangled name says about its source."""

import re
from collections.abc import Sequence

# In `operator<<char>`, the second `<` opens the template arguments.
_OPERATOR = re.compile(r"\boperator\b ?(?:\(\)|\[\]|<=>|<<(?!\w)=?|>>=?|->\*?|[<>]=?)?")
# Template arguments may hold comparisons and shifts, which have spaces around them.
_BRACKET = re.compile(r"(->| <[<=]? | >= |[<>()\[\]])")
_CLOSERS = {"<": ">", "(": ")", "[": "]"}
_QUALIFIERS = re.compile(r"(?: (?:const|volatile|restrict|&&?))+(?=::|$)")
_PLAIN = re.compile(r"(?:\w+::)*~?(\w+)(?:\([^()]*\)(?: const)?)?")
_LAMBDA = re.compile(r"(?:'lambda\d*'|\$_\d+|::)::operator\(\)$")
_RUST_CLOSURE = re.compile(r"\{closure(?:#\d+|\})\}$")
# A Rust method's name opens with its type: `<Set<u8>>::new`, or `<Set<u8> as Debug>::fmt`.
_RUST_TYPE = re.compile(r"^<(\w+(?:::\w+)*)(?=[<>]| as )")
_CONVERSION = re.compile(r"\boperator \w")
_LAST_WORD = re.compile(r"(?:^|::)~?(\w+)$")
# What clang and GCC append to the symbol of a copy or a part of a function.
_CLONE_SUFFIXES = re.compile(
    r"(?<=.)(?<!__uniq)(?:\.(?:"
    r"resume|destroy|cleanup|noalloc|actor"  # Coroutines (CoroSplit.cpp).
    r"|cfi|cfi_jt|[0-9a-f]{32}"  # CFI (LowerTypeTests.cpp, ThinLTOBitcodeWriter.cpp).
    r"|cold|part|__part|eh|split"  # Split functions.
    r"|constprop|isra|specialized|argelim|argprom|retelim|memprof"  # Specialised copies.
    r"|llvm|lto_priv|localalias"  # Renamed for link-time optimisation.
    r")(?:\.\d{1,20})*)+$"
)


def without_clone_suffix(symbol: str) -> str:
    """The symbol of the source function: `f` for `f.constprop.0.isra.0` or `f.resume`.

    `.__uniq.N` stays, since it tells static functions apart.
    """
    return _CLONE_SUFFIXES.sub("", symbol) if "." in symbol else symbol


def outline(name: str) -> str:
    """Without return type, template arguments and parameters: `ns::larger`."""
    name = _RUST_TYPE.sub(r"\1<", name.replace("(anonymous namespace)::", ""))
    operators = _OPERATOR.findall(name)
    kept = []
    awaited: list[str] = []
    for number, between in enumerate(_OPERATOR.split(name)):
        if number and not awaited:
            kept.append(operators[number - 1])
        for piece in _BRACKET.split(between):
            if piece in _CLOSERS:
                awaited.append(_CLOSERS[piece])
            elif awaited:
                if piece == awaited[-1]:
                    awaited.pop()
            elif piece not in _CLOSERS.values():
                kept.append(piece)
    scope, operator, rest = _QUALIFIERS.sub("", "".join(kept)).partition("operator")
    return (scope.rpartition(" ")[2] + operator + rest).strip(":") or name


def identifier(name: str) -> str | None:
    """The word by which a function is defined, unless a macro makes it. Closures have none."""
    if "operator" not in name and (match := _PLAIN.fullmatch(name)):
        return match[1]
    name = outline(name)
    if _LAMBDA.search(name):
        return None
    if _CONVERSION.search(name) or _OPERATOR.search(name.rpartition("::")[2]):
        return "operator"
    return match[1] if (match := _LAST_WORD.search(name)) else None


def is_closure(name: str) -> bool:
    """Whether it is a lambda, or one of Rust's closures."""
    if "operator()" not in name and "{closure" not in name:
        return False
    return any(pattern.search(outline(name)) for pattern in (_LAMBDA, _RUST_CLOSURE))


def is_constructor(name: str) -> bool:
    scopes = outline(name).split("::")
    return len(scopes) > 1 and scopes[-1] == scopes[-2]


def common_name(names: Sequence[str]) -> str:
    """One name for the functions on a line, largest first: their template's, or else the first."""
    if len(names) == 1:
        return names[0]
    shared = outline(names[0])
    return shared if outline(names[-1]) == shared else names[0]
