"""Reads a YAML file into a model, and says on which line it is wrong."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from inference.errors import SetupError

Model = TypeVar("Model", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """YAML would let a second `rules` silently replace the first."""
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(problem=f"{name} is given twice", problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


# As written: the market NO is not false, nor is the community 010 eight. The model converts what is a number.
for _tag in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)


def parse(content: bytes, model: type[Model], path: Path) -> Model:
    try:
        return model.model_validate(yaml.load(content, _Loader))
    except yaml.YAMLError as error:
        raise SetupError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except ValidationError as error:
        # A misspelt field also shows as a missing one, which is the less useful of the two.
        problem = min(error.errors(), key=lambda problem: problem["type"] == "missing")
        raise wrong_at(content, problem["loc"], problem["msg"].removeprefix("Value error, "), path) from None


def wrong_at(content: bytes, place: Sequence[str | int], problem: str, path: Path) -> SetupError:
    node, line = yaml.compose(content, _Loader), 0
    for step in place:
        if isinstance(node, yaml.MappingNode):
            key, node = next(((key, value) for key, value in node.value if key.value == step), (None, None))
            line = key.start_mark.line if key else line
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line = node.start_mark.line
    return SetupError(f"{path}, line {line + 1}: {'.'.join(map(str, place)) or 'the file'}: {problem}")
