"""A script as a whole: its calls and the files that it includes."""

import posixpath
import re

from tree_sitter import Node

from cronloupe_core.base.errors import AccessDenied
from cronloupe_core.base.text import to_bytes, to_text
from cronloupe_core.php.dotenv import read_dotenv
from cronloupe_core.php.source import functions, syntax
from cronloupe_core.php.source.state import (
    BEDROCK,
    CONSTANT,
    ENVIRONMENT,
    INCLUDED,
    PREFIX,
    Machine,
)
from cronloupe_core.php.source.statements import Statements
from cronloupe_core.php.source.syntax import bare_name, field, parts, word
from cronloupe_core.php.source.value import Unknown, Unset, Value, is_null, joined, negation, text

MAX_FILES = 30
_FILE_STEPS = 5000  # Over SSH, each look at a file is a round trip.

_START_OF_WORDPRESS = re.compile(r"wp-settings\.php['\"\s)]*$")


class Script(Statements):
    def __init__(self, machine: Machine | None, unseen_is_unset: bool) -> None:
        super().__init__(machine, unseen_is_unset)
        self.syntax_error = ""
        self._calls = 0
        self._files = 0

    def load(self, source: bytes, path: str) -> None:
        """Follow the file up to the point where it hands over to WordPress."""
        self.catching("wp-settings.php", lambda: self._run_file(source, path))

    def _run_file(self, source: bytes, path: str) -> Value:
        def body() -> Value:
            root = syntax.parse(source)
            statements = [] if root.is_error else parts(root)
            sound = next((i for i, n in enumerate(statements) if n.has_error), len(statements))
            statements = statements[:sound]
            self.run([node for node in statements if node.type == "function_definition"])
            self.run(statements)
            if root.has_error and not self.state.ended:
                where = f"line {syntax.error_line(root)} of {posixpath.basename(path)}"
                self.syntax_error = self.syntax_error or where
                self.state.unread = Unknown(f"what follows the syntax error at {where}")
            return 1

        outer, self.file = self.file, path
        value = self.catching("return", body)
        self.file = outer
        return value

    def _on_include_expression(self, node: Node) -> Value:
        if _START_OF_WORDPRESS.search(word(node)):
            return self.jump("wp-settings.php")
        if "vendor/autoload" in word(node):
            return Unknown("Composer")
        path = self._path(self.evaluate(parts(node)[0]))
        self._files += 1
        if isinstance(path, Unknown) or not self.machine or self._files > MAX_FILES:
            return self._not_read(node, path)
        try:
            source = self.machine.read(path)
        except AccessDenied:
            return self._not_read(node, path)
        if source is None:
            return self._not_read(node, path) if node.type.startswith("require") else False
        path = self.machine.real_path(path)
        if "_once" in node.type and self.state.names.get(INCLUDED + path) is True:
            return True
        self.state.names[INCLUDED + path] = True
        return self._run_file(source, path)

    _on_include_once_expression = _on_include_expression
    _on_require_expression = _on_require_once_expression = _on_include_expression

    def _not_read(self, node: Node, path: str | Unknown) -> Value:
        line = f"the file included at line {node.start_point.row + 1}"
        self.state.unread = Unknown(line if isinstance(path, Unknown) else posixpath.basename(path))
        for name in self.state.names:
            if name.startswith(f"{self.scope}$") and name != f"0{PREFIX}":
                self.state.names[name] = self.state.unread
        return self.state.unread

    def _path(self, value: Value) -> str | Unknown:
        if isinstance(name := text(value), Unknown):
            return name
        if b"\0" in name:
            return Unknown("a malformed path")
        if re.match(rb"[A-Za-z]:[/\\]", name):
            return to_text(name)
        return posixpath.join(posixpath.dirname(self.file), to_text(name))

    def _arguments(self, node: Node) -> list[Node] | None:
        """None where they are named or unpacked."""
        lists = [part for part in parts(node) if part.type == "arguments"]
        given = [parts(argument) for listed in lists for argument in parts(listed)]
        if any(len(words) != 1 or words[0].type == "variadic_unpacking" for words in given):
            return None
        return [words[0] for words in given]

    def _on_function_call_expression(self, node: Node) -> Value:
        function, arguments = field(node, "function"), self._arguments(node)
        name = bare_name(function).lower()
        if arguments is None or function.type not in ("name", "qualified_name"):
            return self.skip(node)
        if name == "define" and len(arguments) >= 2:
            if isinstance(constant := text(self.evaluate(arguments[0])), Unknown):
                return self.skip(node)
            self.define(to_text(constant), self.evaluate(arguments[1]))
            return True
        values = [self.evaluate(argument) for argument in arguments]
        if name in self.functions:
            return self._call(self.functions[name], values)
        if name in ("die", "exit"):
            return self.jump("exit")
        if name in ("eval", "extract"):
            return self.skip(node)
        if name in ("preg_match", "parse_str") and arguments:
            self.forget_variables(arguments[-1], Unknown(f"{name}()"))
        return self._builtin(name, values) if values else functions.call(name, [])

    def _builtin(self, name: str, values: list[Value]) -> Value:
        first = values[0]
        if name == "isset":
            if any(is_null(value) for value in values):
                return False
            return next((value for value in values if isinstance(value, Unknown)), True)
        if name == "empty":
            return negation(first)
        if name in ("getenv", "env", "getenv_docker"):
            value = self.environment(first, False)
            value = functions.bedrock_value(value) if name == "env" else value
            has_default = name != "getenv" and len(values) > 1
            return values[1] if has_default and isinstance(value, Unset) else value
        if name == "array_key_exists" and values[1:] in ([Unknown("$_ENV")], [Unknown("$_SERVER")]):
            return self._builtin("isset", [self.environment(first, None)])
        if not isinstance(first, bytes):
            return functions.call(name, values)
        label = to_text(first)
        if name == "defined":
            return self.state.has(CONSTANT + label)
        if name == "constant":
            return self.constant(label)
        if name == "function_exists" and (label.lower() in self.functions or "env" in label):
            return label.lower() in self.functions or label.lower() in ("getenv", "putenv")
        if name == "putenv" and "=" in label:
            self.state.names[ENVIRONMENT + label.partition("=")[0]] = first.partition(b"=")[2]
            return True
        if name in ("file_exists", "is_file", "is_readable", "is_dir", "file_get_contents"):
            return self._file_function(name, self._path(first))
        if name == "realpath":
            return first
        return functions.call(name, values)

    def _file_function(self, name: str, path: str | Unknown) -> Value:
        if isinstance(path, Unknown):
            return path
        unknown = Unknown(f"the file {posixpath.basename(path)}")
        if not self.machine:
            return unknown
        self.spend(_FILE_STEPS)
        if name != "file_get_contents":
            return self.machine.exists(path)
        try:
            return unknown if (data := self.machine.read(path)) is None else data
        except AccessDenied:
            return unknown

    def _call(self, function: Node, values: list[Value]) -> Value:
        self._calls += 1
        outer = self.scope, self.globals
        self.scope, self.globals = self._calls, set()
        for index, parameter in enumerate(parts(field(function, "parameters"))):
            default = parameter.child_by_field_name("default_value")
            value = values[index] if index < len(values) else default and self.evaluate(default)
            is_plain = parameter.type == "simple_parameter"
            self.assign(
                field(parameter, "name"), value if is_plain else Unknown("an argument list")
            )
        result = self.catching("return", lambda: self.evaluate(field(function, "body")))
        self.spend(len(self.state.names) // 10)
        for name in [name for name in self.state.names if name.startswith(f"{self.scope}$")]:
            del self.state.names[name]
        self.scope, self.globals = outer
        return result

    def _on_scoped_call_expression(self, node: Node) -> Value:
        """Bedrock's Config, and the library that reads its .env."""
        owner, method = bare_name(field(node, "scope")), word(field(node, "name"))
        arguments, names = self._arguments(node) or [], self.state.names
        if owner == "Dotenv":
            return self._load_dotenv(arguments, "Mutable" in method)
        if owner == "Config" and method == "apply":
            for name, value in list(names.items()):
                if name.startswith(BEDROCK):
                    self.state.define(name.removeprefix(BEDROCK), value)
            return None
        if owner == "Config" and arguments:
            label = text(self.evaluate(arguments[0]))
            if isinstance(label, bytes) and method == "get":
                return names.get(BEDROCK + to_text(label), Unknown(to_text(label)))
            if isinstance(label, bytes) and method == "define" and len(arguments) == 2:
                value = self.evaluate(arguments[1])
                self.state.names[BEDROCK + to_text(label)] = value
                return None
        return self.skip(node)

    def _on_object_creation_expression(self, node: Node) -> Value:
        if bare_name(parts(node)[0]) == "Dotenv":
            return self._load_dotenv(self._arguments(node) or [], False)
        return self.skip(node)

    def _on_member_call_expression(self, node: Node) -> Value:
        self.evaluate(field(node, "object"))
        return self.skip(field(node, "arguments"))

    def _load_dotenv(self, arguments: list[Node], overrides: bool) -> Value:
        """The arguments are a folder, a name or names, and whether the first file is enough."""
        values = [self.evaluate(argument) for argument in arguments]
        given = [value for value in values if isinstance(value, bytes | dict)]
        folder, names, *_ = [*given, b".env", b".env"]
        if not (self.machine and given and isinstance(folder, bytes)):
            return Unknown("Dotenv")
        texts = []
        for name in names.values() if isinstance(names, dict) else [names]:
            if isinstance(path := self._path(joined([folder, b"/", name])), str):
                self.spend(_FILE_STEPS)
                if (data := self.machine.read(path)) is not None:
                    texts.append(to_text(data).removeprefix("\ufeff"))
        whole = "\n".join(texts if values[-1] is False else texts[:1])
        loaded = read_dotenv(whole) if overrides else read_dotenv(whole, self._variable_as_set)
        self.state.names |= {ENVIRONMENT + name: to_bytes(value) for name, value in loaded.items()}
        return Unknown("Dotenv")

    def _variable_as_set(self, name: str) -> str | None:
        if isinstance(value := self.state.names.get(ENVIRONMENT + name), bytes):
            return to_text(value)
        return self.machine.variable(name) if self.machine else None
