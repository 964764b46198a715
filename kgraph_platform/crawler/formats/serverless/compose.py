"""`serverless-compose.yml`, which passes the outputs of one service to the parameters of another."""

import re

from kgraph_platform.crawler.formats import folder_of, key_from, upwards
from kgraph_platform.crawler.formats.cloudformation.evaluation import Evaluation
from kgraph_platform.crawler.formats.common.cloud_references import UNKNOWN
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_text, at
from kgraph_platform.regexes import regex

_VARIABLE = regex(r"\$\{([^{}]*)\}")


def compose_files(key: str) -> list[str]:
    """Those that may list the service, the nearest first."""
    names = ("serverless-compose.yml", "serverless-compose.yaml")
    return [str(key_from(folder, name)) for folder in upwards(folder_of(key)) for name in names]


def composed_parameters(evaluation: Evaluation) -> dict[str, str]:
    """It also gives the evaluation the alias by which the other services ask for its outputs."""
    files = evaluation.files
    file = next((other for other in compose_files(files.key) if other in files.data), "")
    services = as_dict(at(files.load_unless_templated(file), "services")) if file else {}

    def output(found: re.Match[str]) -> str:
        is_output = found[1].partition(".")[0] in services
        return evaluation.stack.stored(f"{file}:{found[1]}", "aws/export") if is_output else UNKNOWN

    for name, service in services.items():
        if key_from(folder_of(file), as_text(at(service, "path"))) == folder_of(files.key):
            evaluation.alias = f"{file}:{name}"
            stated = as_dict(at(service, "params"))
            return {key: _VARIABLE.sub(output, as_text(value)) for key, value in stated.items()}
    return {}
