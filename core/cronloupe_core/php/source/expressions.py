"""The values of expressions. Where a condition is unknown, both courses are followed."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Callable

from tree_sitter import Node

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import to_bytes, to_text
from cronloupe_core.php.source import functions, syntax
from cronloupe_core.php.source.state import (
    CONSTANT,
    ENVIRONMENT,
    Machine,
    ScriptState,
    either,
    merged,
)
from cronloupe_core.php.source.syntax import field, parts, word
from cronloupe_core.php.source.value import (
    Key,
    Unknown,
    Unset,
    Value,
    integer,
    is_null,
    key,
    negation,
    next_key,
    operate,
    settled,
    text,
    truth,
)

MAX_STEPS = 400_000

_REQUEST = re.compile("HTTP|SERVER_|REQUEST_|REMOTE_|SCRIPT_|DOCUMENT_|QUERY_|PHP_SELF|arg[cv]")
_DATABASE_VARIABLE = re.compile("DB(_|$|NAME|USER|PASS|HOST)|DATABASE|MYSQL|RDS_", re.IGNORECASE)
_CASTS: dict[str, Callable[[Value], Value]] = {
    "string": text,
    "int": integer,
    "integer": integer,
    "bool": truth,
    "boolean": truth,
    "object": lambda value: value if isinstance(value, dict) else Unknown("an object"),
}


class Expressions(ABC):
    """A node of type T is handled by the method `_on_T`."""

    def __init__(self, machine: Machine | None, unseen_is_unset: bool) -> None:
        self.machine = machine  # None: only the text is at hand.
        self.state = ScriptState()
        self.file = ""
        self.scope = 0
        self.globals: set[str] = set()
        self.unseen_is_unset = unseen_is_unset  # Otherwise such a variable is unknown.
        self.missed_variable = False
        self.saw_database_variable = False
        self.undecided = ""  # What the innermost unknown condition depends on.
        self._steps = 0

    @abstractmethod
    def skip(self, node: Node) -> Value:
        """Pass over code that we cannot follow, and forget whatever it could change."""

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise InvalidInput("This PHP is too involved to read. Enter the settings by hand.")

    def evaluate(self, node: Node) -> Value:
        self.spend(1)
        if self.state.ended:
            return None
        handler: Callable[[Node], Value] = getattr(self, f"_on_{node.type}", self.skip)
        return handler(node)

    def snapshot(self) -> ScriptState:
        self.spend(len(self.state.names))
        return self.state.copy()

    def choose(self, condition: Value, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        held = truth(condition)
        if not isinstance(held, Unknown):
            return yes() if held else no()
        other = self.snapshot()
        outer, self.undecided = self.undecided, held.why
        courses = [(yes(), self.state)]
        self.state = other
        courses.append((no(), self.state))
        self.undecided = outer
        self.state = merged([state for _, state in courses], held.why)
        return either([value for value, state in courses if not state.ended] or [None], held.why)

    def environment(self, name: Value, stand_in: bool | None) -> Value:
        if isinstance(name := text(name), Unknown):
            return name
        label = to_text(name)
        value = self.state.names.get(ENVIRONMENT + label)
        if value is None and _REQUEST.match(label):
            return Unknown(f"the web request ({label})")
        if value is None and self.machine and (seen := self.machine.variable(label)) is not None:
            value = to_bytes(seen)
        if isinstance(value, bytes) and value and _DATABASE_VARIABLE.search(label):
            self.saw_database_variable = True
        if value is not None:
            return value
        self.missed_variable = True
        unset = Unset(label, stand_in)
        return unset if self.unseen_is_unset else settled(unset)

    def constant(self, name: str) -> Value:
        known = functions.CONSTANTS.get(name, Unknown(f"the constant {name}", True))
        return self.state.names.get(CONSTANT + name, known)

    def slot(self, name: str) -> str:
        return f"{0 if name in self.globals else self.scope}${name}"

    def assign(self, target: Node, value: Value) -> Value:
        if target.type == "variable_name":
            self.state.names[self.slot(word(target)[1:])] = value
        elif target.type == "subscript_expression":
            self._assign_item(target, value)
        elif target.type == "list_literal" and not re.search(r"=>|[(\[,]\s*,", word(target)):
            for index, item in enumerate(parts(target)):
                self.assign(item, _item(value, index))
        else:
            self.forget_variables(target, Unknown("an assignment that is not followed"))
        return value

    def forget_variables(self, node: Node, unknown: Unknown) -> None:
        for inner in syntax.descendants(node):
            if inner.type == "variable_name":
                self.assign(inner, unknown)

    def _assign_item(self, target: Node, value: Value) -> None:
        holder, *index = parts(target)
        name = key(self.evaluate(index[0])) if index else None
        if isinstance(name, bytes) and word(holder) in ("$_ENV", "$_SERVER"):
            self.state.names[ENVIRONMENT + to_text(name)] = value
        elif isinstance(name, bytes) and word(holder) == "$GLOBALS":
            self.state.names[f"0${to_text(name)}"] = value
        else:
            array = self.evaluate(holder) or {}
            if isinstance(array, dict) and not isinstance(name, Unknown):
                self.spend(len(array))
                self.assign(holder, {**array, next_key(array) if name is None else name: value})
            else:
                self.assign(holder, Unknown(f"the array {word(holder)[:40]}"))

    def _on_string(self, node: Node) -> Value:
        return syntax.single_quoted(node)

    def _on_encapsed_string(self, node: Node) -> Value:
        return syntax.double_quoted(node, self.evaluate)

    _on_heredoc = _on_nowdoc = _on_encapsed_string

    def _on_integer(self, node: Node) -> Value:
        return syntax.integer_literal(node)

    def _on_float(self, node: Node) -> Value:
        try:
            return float(word(node).replace("_", ""))
        except ValueError:  # The grammar takes a stray dot for a number.
            return Unknown("a syntax error")

    def _on_boolean(self, node: Node) -> Value:
        return word(node).lower() == "true"

    def _on_null(self, node: Node) -> Value:
        return None

    def _on_name(self, node: Node) -> Value:
        name = syntax.bare_name(node)
        if name.upper() in ("__FILE__", "__DIR__"):
            return to_bytes(self.file if "F" in name.upper() else posixpath.dirname(self.file))
        if name.lower() in ("exit", "die"):
            self.state.ended = True
        value = self.constant(name)
        return Unknown(value.why) if isinstance(value, Unknown) else value

    _on_qualified_name = _on_name

    def _on_variable_name(self, node: Node) -> Value:
        return self._variable(word(node)[1:])

    def _on_dynamic_variable_name(self, node: Node) -> Value:
        (inner,) = parts(node)
        return self._variable(word(inner)) if inner.type == "name" else self.skip(node)

    def _variable(self, name: str) -> Value:
        if re.fullmatch("_[A-Z]+|GLOBALS", name):
            return Unknown(f"${name}")
        return self.state.names.get(self.slot(name), None if self.scope else self.state.unread)

    def _on_subscript_expression(self, node: Node) -> Value:
        holder, *index = parts(node)
        if not index:
            return None
        # In "$row[name]" the key has no quotes; in "{$row[NAME]}" it is a constant.
        quoted = node.parent and node.parent.type in ("encapsed_string", "heredoc_body")
        braced = node.prev_sibling and node.prev_sibling.type == "{"
        is_word = quoted and not braced and index[0].type == "name"
        name = syntax.raw(index[0]) if is_word else self.evaluate(index[0])
        if word(holder) in ("$_ENV", "$_SERVER"):
            return self.environment(name, None)
        if word(holder) == "$GLOBALS" and isinstance(name, bytes):
            return self.state.names.get(f"0${to_text(name)}", self.state.unread)
        return _item(self.evaluate(holder), key(name))

    def _on_member_access_expression(self, node: Node) -> Value:
        owner, name = self.evaluate(field(node, "object")), field(node, "name")
        is_plain = isinstance(owner, dict) and name.type == "name"
        return _item(owner, syntax.raw(name)) if is_plain else Unknown("an object")

    def _on_array_creation_expression(self, node: Node) -> Value:
        array: dict[Key, Value] = {}
        for element in parts(node):
            *named, last = parts(element)
            name = key(self.evaluate(named[0])) if named else next_key(array)
            if isinstance(name, Unknown) or last.type == "variadic_unpacking":
                return self.skip(node)
            array[name] = self.evaluate(last)
        return array

    def _on_parenthesized_expression(self, node: Node) -> Value:
        return self.evaluate(parts(node)[0])

    _on_error_suppression_expression = _on_parenthesized_expression

    def _on_cast_expression(self, node: Node) -> Value:
        value = self.evaluate(field(node, "value"))
        cast = _CASTS.get(word(field(node, "type")).lower())
        return cast(value) if cast else Unknown("a cast")

    def _on_unary_op_expression(self, node: Node) -> Value:
        sign, value = word(node.children[0]), self.evaluate(field(node, "argument"))
        return negation(value) if sign == "!" else operate(sign, 0, value)

    def _on_binary_expression(self, node: Node) -> Value:
        sign = word(field(node, "operator")).lower()
        return self._combine(sign, field(node, "left"), field(node, "right"))

    def _combine(self, sign: str, left_node: Node, right_node: Node) -> Value:
        left = self.evaluate(left_node)
        if sign in ("&&", "and"):
            return self.choose(left, lambda: truth(self.evaluate(right_node)), lambda: False)
        if sign in ("||", "or"):
            return self.choose(left, lambda: True, lambda: truth(self.evaluate(right_node)))
        if sign == "??":
            absent = left if isinstance(left, Unknown) else is_null(left)
            return self.choose(absent, lambda: self.evaluate(right_node), lambda: left)
        right = self.evaluate(right_node)
        # PHP reads a plain variable only after the other side has run.
        is_late = left_node.type == "variable_name"
        return operate(sign, self.evaluate(left_node) if is_late else left, right)

    def _on_conditional_expression(self, node: Node) -> Value:
        condition, body = self.evaluate(field(node, "condition")), node.child_by_field_name("body")
        return self.choose(
            condition,
            lambda: self.evaluate(body) if body else condition,
            lambda: self.evaluate(field(node, "alternative")),
        )

    def _on_match_expression(self, node: Node) -> Value:
        subject, arms = self.evaluate(field(node, "condition")), parts(field(node, "body"))
        default = None
        for arm in arms:
            tests = arm.child_by_field_name("conditional_expressions")
            default = default if tests else arm
            for test in parts(tests) if tests else ():
                if isinstance(hit := operate("===", subject, self.evaluate(test)), Unknown):
                    return self.skip(node)
                if hit:
                    return self.evaluate(field(arm, "return_expression"))
        return self.evaluate(field(default, "return_expression")) if default else self.skip(node)

    def _on_assignment_expression(self, node: Node) -> Value:
        return self.assign(field(node, "left"), self.evaluate(field(node, "right")))

    def _on_augmented_assignment_expression(self, node: Node) -> Value:
        sign, left = word(field(node, "operator"))[:-1], field(node, "left")
        return self.assign(left, self._combine(sign, left, field(node, "right")))


def _item(array: Value, name: Key | Unknown) -> Value:
    if isinstance(name, Unknown):
        return name
    if isinstance(array, dict):
        return array.get(name)
    if isinstance(array, bytes):
        return Unknown("a character of a text")
    return array if isinstance(array, Unknown | Unset) else None
