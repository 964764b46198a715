"""The properties that tools fill in before CloudFormation sees them, from files and from substitutions."""

import re
from typing import Any

from kgraph_platform.crawler.formats.cloudformation import cdk
from kgraph_platform.crawler.formats.cloudformation.evaluation import Files
from kgraph_platform.crawler.formats.cloudformation.loading import placed, with_texts
from kgraph_platform.crawler.formats.cloudformation.macros import Macros
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_text, at
from kgraph_platform.regexes import regex

# By type, the property that names a file, and the one that would hold its content.
_FILES = {
    "AWS::ApiGateway::RestApi": ("BodyS3Location", "Body"),
    "AWS::ApiGatewayV2::Api": ("BodyS3Location", "Body"),
    "AWS::Serverless::Api": ("DefinitionUri", "DefinitionBody"),
    "AWS::Serverless::HttpApi": ("DefinitionUri", "DefinitionBody"),
    "AWS::Serverless::StateMachine": ("DefinitionUri", "Definition"),
    "AWS::StepFunctions::StateMachine": ("DefinitionS3Location", "Definition"),
}
_FUNCTIONS = ("AWS::Lambda::Function", "AWS::Serverless::Function")
_BUILT = regex(r"(?:^|/)(?:target|build|bin)/.*\.(?:jar|zip)$")
_VARIABLE = regex(r"\$\{([^${}]*)\}")


def with_local_files(name: str, resource: dict[str, Any], macros: Macros) -> dict[str, Any]:
    kind, properties = as_text(resource.get("Type")), dict(as_dict(resource.get("Properties")))
    path, content = _FILES.get(kind, ("", ""))
    if location := properties.get(path):
        stated = cdk.asset_of(resource) or as_dict(location).get("Key", location)
        properties[placed(content, name)] = macros.included(stated, name)
    if "DefinitionString" in properties:
        properties[placed("Definition", name)] = properties.pop("DefinitionString")
    if kind in _FUNCTIONS:
        context = as_text(at(resource, "Metadata", "DockerContext"))
        if (
            code := context
            or as_text(properties.get("CodeUri") or properties.get("Code"))
            or cdk.asset_of(resource)
        ):
            # An archive is built from the project that it lies in.
            properties["CodeUri"] = _BUILT.sub("", code) or "."
    return resource | {"Properties": properties}


def with_substitutions(fields: dict[str, Any], files: Files) -> dict[str, Any]:
    """Those of a state machine's definition."""
    if not (values := as_dict(fields.get("DefinitionSubstitutions"))):
        return fields

    def filled(found: re.Match[str]) -> str:
        files.spend(len(value := as_text(values.get(found[1])) or found[0]))
        return value

    changed: dict[str, Any] = with_texts(fields, lambda text: _VARIABLE.sub(filled, text))
    return changed
