"""Whether a user's C expressions mean in our kernels what they mean in CuPy's.

Both merge in an order of their own, and both start many partial results from the identity. So the
answers agree only if the operator is associative and commutative, and if a repeat of the identity
changes nothing. That cannot be decided for any C expression, so only known forms pass.
"""

import re

from cupyx_accel._model.user_code import C_TYPES, UserCode

# Flags that change only how floats are rounded. Definitions of macros pass as well.
_MATH_FLAG = re.compile(r"--?(use_fast_math|(fmad|ftz|prec-div|prec-sqrt)=(true|false))")
DEFINITION = re.compile(r"(?:-D|--define-macro=)(\w+)(?:=(.*))?")

_DEFINE = re.compile(r"^\s*#\s*define\s+(\w+)(.*)", re.MULTILINE)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
# Pasted tokens can spell any name, and a header of the user's own can define any macro.
_HIDING = re.compile(r'##|#\s*include\s*(?:[<"][/.][^>"]*[>"]|"(?!cupy/)[^"]*"|\w+)')

_PRIVATE_NAME = re.compile(
    r"\b(_[ijJ](_offset|_stride|_base)?|_(in|out)_ind|_raw_\w+|_[sa]|_tid|_sdata|_block_stride)\b"
)
_THREAD_NAME = re.compile(
    r"\b(threadIdx|blockIdx|blockDim|gridDim|printf|clock(64)?|__shared__|__syncthreads"
    r"|atomic[A-Z]\w*|__\w+_sync)\b"
)

_PAIR = "(?:a{0}b|b{0}a)"
_SUM, _PRODUCT, _XOR = (_PAIR.format(re.escape(sign)) for sign in "+*^")
# With these, the identity counts once however often it is merged, whatever it is.
_IDEMPOTENT = "|".join(
    [
        _PAIR.format(r"(?:&&?|\|\|?)"),
        rf"(?:::)?(?:f?(?:min|max)|f(?:min|max)f)\({_PAIR.format(',')}\)",
        rf"\(?{_PAIR.format('[<>]=?')}\)?\?{_PAIR.format(':')}",
    ]
)
# The state and the operators of CuPy's own min and max, which `cupy.fuse` passes on.
EXTREME_STATE = "min_max_st<type_in0_raw>"
_EXTREME = r"my_(?:min|max)(?:_float)?\(a,b\)"

_NUMBER = re.compile(r"(?<![\w.])(\d+\.?\d*|\.\d+)[fFuUlL]*(?![\w.])")
_TYPE_WORDS = {word for name in C_TYPES for word in re.findall(r"\w+", name)}
_TYPE_WORDS |= {"bfloat16", "static_cast"}


def _macros(code: UserCode) -> dict[str, str]:
    """Return the text of all the definitions of each macro."""
    source = _COMMENT.sub(" ", code.preamble.replace("\\\n", ""))
    from_options = filter(None, map(DEFINITION.fullmatch, code.options))
    macros: dict[str, str] = {}
    for found in (*_DEFINE.finditer(source), *from_options):
        macros[found[1]] = f"{macros.get(found[1], '')} {found[2] or ''}"
    return macros


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _with_macros(code: UserCode, text: str) -> str:
    """Return the text, and after it that of every macro which it can reach."""
    macros = _macros(code)
    while reached := _words(text) & macros.keys():
        text = " ".join([text, *map(macros.pop, sorted(reached))])
    return text


def doubt_about(code: UserCode) -> str | None:
    """Return why the code must be left to CuPy, if it must."""
    for parameter in (*code.inputs, *code.outputs):
        if not parameter.is_plain:
            return f"{parameter.name} is raw, or an input that the kernel writes"
    names = {parameter.name for parameter in (*code.inputs, *code.outputs)}
    if hidden := _HIDING.search(" ".join([code.preamble, *code.options])):
        return f"its {hidden[0]} may hide what the expressions mean"
    expressions = _with_macros(
        code, " ".join([code.map, code.reduce, code.post_map, code.identity])
    )
    for found in _PRIVATE_NAME.finditer(expressions):
        if found[0] not in names:
            return f"it uses CuPy's private name {found[0]}"
    if about_threads := _THREAD_NAME.search(f"{expressions} {code.preamble}"):
        return f"it uses {about_threads[0]}, so it may depend on which thread takes an element"
    for option in code.options:
        if not (_MATH_FLAG.fullmatch(option) or DEFINITION.fullmatch(option)):
            return f"its option {option} would apply to our source too"
    return _doubt_about_merging(code)


def _doubt_about_merging(code: UserCode) -> str | None:
    operator = re.sub(r"\(([ab])\)", r"\1", re.sub(r"\s", "", code.reduce))

    def is_form(pattern: str) -> bool:
        return re.fullmatch(rf"\(*(?:{pattern})\)*", operator) is not None

    merging = code.reduce if is_form(_IDEMPOTENT) else f"{code.reduce} {code.identity}"
    if redefined := _words(merging) & _macros(code).keys():
        return f"its macro {min(redefined)} may change how it merges"
    if code.reduce_type == EXTREME_STATE and is_form(_EXTREME) and not code.identity:
        return None
    if not is_form(f"{_SUM}|{_PRODUCT}|{_XOR}|{_IDEMPOTENT}"):
        return f"the order of merging may matter to {code.reduce!r}"
    for name in _words(code.reduce) - {"a", "b"}:
        if re.search(rf"\b(?!return\b)\w+[\s&>]+{name}\s*\(", code.preamble):
            return f"its preamble may have a {name} of its own"
    if not code.identity.strip():
        return "it has no identity"
    if is_form(_IDEMPOTENT) or _literal(code) == (1 if is_form(_PRODUCT) else 0):
        return None
    return f"its identity {code.identity!r} may not be neutral for {code.reduce!r}"


def _literal(code: UserCode) -> complex | None:
    """Return the identity's value, if it is a number or two within nothing but casts."""
    text = re.sub(r"\btrue\b", "1", re.sub(r"\bfalse\b", "0", code.identity))
    parts, rest = [float(part) for part in _NUMBER.findall(text)], _NUMBER.sub(" ", text)
    placeholders = {each.type for each in (*code.inputs, *code.outputs)}
    if not _words(rest) <= _TYPE_WORDS | placeholders:
        return None
    signs = "-" if not any(parts) else ""
    is_casts = re.fullmatch(rf"(?:[\w\s(),{signs}]|::|<[\w\s:<>]+>)*", rest)
    return complex(*parts) if is_casts and len(parts) in (1, 2) else None


def overwrites_outputs(code: UserCode) -> bool:
    """Return whether the post-map surely assigns every output before it reads any of its value."""
    unset = {output.name for output in code.outputs}
    text, nested = code.post_map, 1
    # Emptied of commas, the brackets leave only those that separate assignments.
    while nested:
        text, nested = re.subn(
            r"\(([^()]*)\)", lambda found: f" {found[1].replace(',', ' ')} ", text
        )
    for statement in text.split(","):
        assignment = re.fullmatch(r"\s*(\w+)\s*=(?!=)(.*)", statement)
        if assignment is None or assignment[1] in _macros(code):
            return False
        if unset & _words(_with_macros(code, assignment[2])):
            return False
        unset.discard(assignment[1])
    return not unset
