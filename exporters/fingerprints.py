"""Hashes of the code and the files that a part is made from."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path

from inference.runtime.bundle import checksum

PACKAGE = Path(__file__).parent
# They list every part's models and weights. A part's key holds only its own entries.
_LISTS = {"hub", "sources"}


def fingerprint(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:16]


def of_folder(folder: Path) -> str:
    """Hash the files directly in a folder, but for hidden ones."""
    return fingerprint({path.name: checksum(path) for path in folder.glob("[!.]*") if path.is_file()})


def of_code(module: str, package: Path = PACKAGE) -> str:
    """Hash a module of this package, such as `parts.text`, and all that it imports from the package."""
    code, wanted = dict[str, str](), {module}
    while wanted:
        name = wanted.pop()
        path = package.joinpath(*name.split(".")).with_suffix(".py")
        if name not in code and name not in _LISTS and path.is_file():
            code[name], imported = _parsed(path.read_text(encoding="utf-8"))
            wanted |= imported
    return fingerprint(code)


@cache
def _parsed(source: str) -> tuple[str, set[str]]:
    """Return the code without its comments, docstrings and imports, and the names that it imports from this package."""
    tree, imported = ast.parse(source), set[str]()
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.ImportFrom) and node.module and node.module.split(".")[0] == "exporters":
            names = node.module, *(f"{node.module}.{alias.name}" for alias in node.names)
            imported |= {name.removeprefix("exporters.") for name in names}
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if _does_work(statement)]
    return ast.unparse(tree), imported


def _does_work(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return not (is_docstring or isinstance(statement, ast.Import | ast.ImportFrom))
