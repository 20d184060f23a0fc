"""Reads `--classifier NAME=REPO_OR_FOLDER[@REVISION][:LABEL,...]`, and the model's configuration."""

import re
from pathlib import Path
from typing import Any

from transformers import AutoConfig
from transformers.models.auto import modeling_auto

from exporters.classifiers.labels import choose_labels
from exporters.fingerprints import of_folder
from exporters.hub import pretrained
from inference.errors import SetupError
from inference.runtime.bundle import NAME_PATTERN, ClassifierSpec

_KINDS = re.compile(r"For(Sequence|Image)Classification")


def read_option(option: str) -> ClassifierSpec:
    """Resolve the revision and the labels, without loading the weights. Raises `SetupError` with the cause."""
    name, _, rest = option.partition("=")
    if not (rest and re.fullmatch(NAME_PATTERN, name)):
        raise SetupError(
            f"--classifier takes NAME=REPO_OR_FOLDER[@REVISION][:LABEL,...], where NAME has only lower-case letters, "
            f"digits, - and _. It got {option}"
        )
    source, labels = _split(rest)
    config, is_folder = _config_of(source), Path(source).is_dir()
    multi_label = config.problem_type == "multi_label_classification" or config.num_labels == 1
    names = [str(config.id2label[index]) for index in range(config.num_labels)]
    return ClassifierSpec(
        name=name,
        source=str(Path(source).resolve()) if is_folder else source.partition("@")[0],
        revision=of_folder(Path(source)) if is_folder else config._commit_hash,
        labels={index: names[index] for index in choose_labels(source, names, labels, multi_label=multi_label)},
        multi_label=multi_label,
    )


def reads_pictures(config: Any) -> bool:
    return config.model_type in modeling_auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES and not any(
        "ForSequence" in each for each in config.architectures or ()
    )


def _split(rest: str) -> tuple[str, str]:
    """Return the source and the labels. A folder's name may have colons, and so may a label."""
    ends = [index for index, char in enumerate(f"{rest}:") if char == ":"]
    end = next((end for end in reversed(ends) if Path(rest[:end]).expanduser().is_dir()), ends[0])
    return str(Path(rest[:end]).expanduser()) if rest.startswith("~") else rest[:end], rest[end + 1 :]


def _config_of(source: str) -> Any:
    if Path(source).is_dir():
        if not (Path(source) / "config.json").is_file():
            raise SetupError(f"{source} has no config.json: name a folder that `save_pretrained` wrote")
    elif source.startswith((".", "/")) or Path(source.partition("@")[0]).exists():
        raise SetupError(f"{source} is not a folder. Only a model on the hub takes @REVISION")
    try:
        config = pretrained(AutoConfig, source)
    except Exception as error:  # The hub's client and each model's configuration raise their own kinds.
        if "trust_remote_code" in str(error):
            raise SetupError(f"{source} needs its own code (remote code) to load, which memedetox never runs") from None
        raise SetupError(f"Cannot load {source} with `transformers`: {first_line(error)}") from None
    kinds = config.architectures or []
    is_known = config.model_type in modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES or reads_pictures(
        config
    )
    if not is_known or (kinds and not any(map(_KINDS.search, kinds))):
        raise SetupError(
            f"{source} is a {', '.join(kinds) or config.model_type}, which is not a classifier of texts or pictures. "
            "Its architecture must be a …ForSequenceClassification or a …ForImageClassification"
        )
    if config.problem_type == "regression":
        raise SetupError(f"{source} is a regression model, so its output is not a probability")
    return config


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
