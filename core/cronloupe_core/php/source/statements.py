"""The flow of control."""

from abc import ABC
from collections.abc import Callable, Sequence

from tree_sitter import Node

from cronloupe_core.base.text import to_text
from cronloupe_core.php.source import syntax
from cronloupe_core.php.source.expressions import Expressions
from cronloupe_core.php.source.state import BEDROCK, CONSTANT, Machine, ScriptState, either, merged
from cronloupe_core.php.source.syntax import bare_name, field, parts, word
from cronloupe_core.php.source.value import Unknown, Value, operate, settled

INCLUDES = tuple(f"{n}_expression" for n in ("include", "include_once", "require", "require_once"))

_ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression")
_BINDINGS = ("update_expression", "unset_statement", "reference_assignment_expression", "by_ref")


class Statements(Expressions, ABC):
    def __init__(self, machine: Machine | None, unseen_is_unset: bool) -> None:
        super().__init__(machine, unseen_is_unset)
        self.functions: dict[str, Node] = {}
        # For each kind of jump, the courses that took it, in each construct that it can leave.
        self._jumps: dict[str, list[list[tuple[Value, ScriptState, str]]]] = {}

    def catching(self, jump: str, body: Callable[[], Value]) -> Value:
        """Run the body, and join the courses that left it by that jump to the one that did not."""
        stack = self._jumps.setdefault(jump, [])
        stack.append([])
        value = body()
        jumped = stack.pop()
        courses = [*((value, state) for value, state, _ in jumped), (value, self.state)]
        why = next((why for *_, why in reversed(jumped) if why), f"whether {jump} is reached")
        self.state = merged([state for _, state in courses], why)
        return either([value for value, state in courses if not state.ended] or [None], why)

    def jump(self, kind: str, value: Value = None) -> Value:
        if (stack := self._jumps.get(kind)) and not self.state.ended:
            stack[-1].append((value, self.snapshot(), self.undecided))
        self.state.ended = True
        return None

    def run(self, statements: Sequence[Node]) -> Value:
        for statement in statements:
            self.evaluate(statement)
        return None

    def skip(self, node: Node) -> Value:
        unknown = Unknown(f"the code at line {node.start_point.row + 1}", maybe_absent=True)
        for inner in syntax.descendants(node):
            self.spend(1)
            if inner.type in _ASSIGNMENTS:
                self.forget_variables(field(inner, "left"), unknown)
            elif inner.type in _BINDINGS:
                self.forget_variables(inner, unknown)
            elif inner.type == "foreach_statement":
                self.forget_variables(parts(inner)[1], unknown)
            elif inner.type in INCLUDES or inner.type == "goto_statement":
                self.state.unread = unknown
            elif inner.type in ("function_call_expression", "scoped_call_expression"):
                self._skip_call(inner, unknown)
            elif inner.type == "return_statement":
                self.choose(unknown, lambda: self.jump("return", unknown), lambda: None)
        return Unknown(unknown.why)

    def _skip_call(self, call: Node, unknown: Unknown) -> None:
        function = call.child_by_field_name("function")
        name = bare_name(function or field(call, "name")).lower()
        arguments = [last for a in parts(field(call, "arguments")) for last in parts(a)[-1:]]
        if name == "define" and arguments and arguments[0].type == "string":
            constant = to_text(syntax.single_quoted(arguments[0]))
            if function:
                self.state.names.setdefault(CONSTANT + constant, unknown)
            else:
                self.state.names[BEDROCK + constant] = unknown
        elif name in ("define", "putenv", "eval", "extract") or name in self.functions:
            self.state.unread = unknown

    def _on_compound_statement(self, node: Node) -> Value:
        return self.run(parts(node))

    _on_colon_block = _on_expression_statement = _on_compound_statement

    def _on_namespace_definition(self, node: Node) -> Value:
        return self.run(node.children_by_field_name("body"))

    def _on_try_statement(self, node: Node) -> Value:
        last = [field(part, "body") for part in parts(node) if part.type == "finally_clause"]
        return self.run([field(node, "body"), *last])

    def _on_function_definition(self, node: Node) -> Value:
        self.functions.setdefault(word(field(node, "name")).lower(), node)
        return None

    def _on_const_declaration(self, node: Node) -> Value:
        for element in parts(node):
            if element.type == "const_element":
                name, value = parts(element)
                self.define(word(name), self.evaluate(value))
        return None

    def define(self, name: str, value: Value) -> None:
        value = settled(value)
        self.state.define(name, Unknown(value.why) if isinstance(value, Unknown) else value)

    def _on_global_declaration(self, node: Node) -> Value:
        self.globals.update(word(variable)[1:] for variable in parts(node))
        return None

    def _on_if_statement(self, node: Node) -> Value:
        return self._branch([node, *node.children_by_field_name("alternative")])

    def _branch(self, clauses: list[Node]) -> Value:
        if not clauses:
            return None
        condition = clauses[0].child_by_field_name("condition")
        return self.choose(
            self.evaluate(condition) if condition else True,
            lambda: self.evaluate(field(clauses[0], "body")),
            lambda: self._branch(clauses[1:]),
        )

    def _on_switch_statement(self, node: Node) -> Value:
        subject, cases = self.evaluate(field(node, "condition")), parts(field(node, "body"))
        tests = [case.child_by_field_name("value") for case in cases]

        def enter(index: int) -> Value:
            for case, test in zip(cases[index:], tests[index:], strict=True):
                self.run(parts(case)[1 if test else 0 :])
            return None

        def search(index: int) -> Value:
            if index == len(cases):
                return enter(tests.index(None)) if None in tests else None
            test = tests[index]
            hit = operate("==", subject, self.evaluate(test)) if test else False
            return self.choose(hit, lambda: enter(index), lambda: search(index + 1))

        return self.catching("break", lambda: self.catching("continue", lambda: search(0)))

    def _on_foreach_statement(self, node: Node) -> Value:
        source, target, *body = parts(node)
        array = self.evaluate(source)
        if not isinstance(array, dict) or "&" in word(target):
            return self.skip(node)
        *names, item = parts(target) if target.type == "pair" else [target]

        def loop() -> Value:
            for name, value in array.items():
                if names:
                    self.assign(names[0], name)
                self.assign(item, value)
                self.catching("continue", lambda: self.run(body))
            return None

        return self.catching("break", loop)

    def _on_break_statement(self, node: Node) -> Value:
        if parts(node):
            self.state.unread = Unknown(f"the jump at line {node.start_point.row + 1}")
            return self.jump("return")
        return self.jump(node.type.removesuffix("_statement"))

    _on_continue_statement = _on_break_statement

    def _on_return_statement(self, node: Node) -> Value:
        return self.jump("return", self.evaluate(parts(node)[0]) if parts(node) else None)

    def _on_exit_statement(self, node: Node) -> Value:
        return self.jump("exit")

    _on_throw_expression = _on_exit_statement

    def _on_unset_statement(self, node: Node) -> Value:
        for target in parts(node):
            self.assign(target, None)
        return None
