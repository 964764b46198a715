"""One template with its parameters, as blocks of a stack."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kgraph_platform.crawler.formats import LimitError, ParseError, folder_of
from kgraph_platform.crawler.formats.cloud.stack import Block, is_known
from kgraph_platform.crawler.formats.cloud.table import listed, rows
from kgraph_platform.crawler.formats.cloudformation import cdk
from kgraph_platform.crawler.formats.cloudformation.compounds import split_compounds
from kgraph_platform.crawler.formats.cloudformation.evaluation import Evaluation
from kgraph_platform.crawler.formats.cloudformation.intrinsics import Intrinsics, pieces_of
from kgraph_platform.crawler.formats.cloudformation.macros import Macros
from kgraph_platform.crawler.formats.cloudformation.properties import with_local_files, with_substitutions
from kgraph_platform.crawler.formats.cloudformation.resources import LABEL, Resources
from kgraph_platform.crawler.formats.cloudformation.sam import expand_sam
from kgraph_platform.crawler.formats.common.cloud_references import UNKNOWN
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_list, as_text, at
from kgraph_platform.crawler.formats.common.setting_names import words
from kgraph_platform.crawler.formats.common.values import evident, scrub
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.regexes import regex

_NESTED = "AWS::CloudFormation::Stack"
_MAX_NESTING = 10
_CONSTANTS = {"AWS::Partition": "aws", "AWS::URLSuffix": "amazonaws.com", "AWS::NoValue": None}
_KNOWN_TRANSFORMS = regex(r"AWS::(?:Serverless|LanguageExtensions|SecretsManager|CodeDeploy|CodeStar).*")
# For other types, `Ref` gives an id, an ARN or a URL.
_REF_IS_THE_NAME = word_set("""
    AWS::ApiGateway::DomainName AWS::ApiGateway::Stage AWS::ApiGatewayV2::DomainName AWS::ApiGatewayV2::Stage
    AWS::DocDB::DBCluster AWS::DynamoDB::GlobalTable AWS::DynamoDB::Table AWS::ECR::Repository
    AWS::ECS::Cluster AWS::MemoryDB::Cluster AWS::RedshiftServerless::Workgroup
    AWS::ElastiCache::CacheCluster AWS::ElastiCache::ReplicationGroup AWS::ElastiCache::ServerlessCache
    AWS::ElasticLoadBalancing::LoadBalancer AWS::Elasticsearch::Domain AWS::Events::EventBus AWS::Events::Rule
    AWS::IAM::Role AWS::Kinesis::Stream AWS::KinesisFirehose::DeliveryStream AWS::Lambda::Function
    AWS::Neptune::DBCluster AWS::OpenSearchService::Domain AWS::RDS::DBCluster AWS::RDS::DBInstance
    AWS::RDS::DBProxy AWS::Redshift::Cluster AWS::S3::Bucket AWS::SSM::Parameter AWS::Timestream::Database
""")
# What these give may be anything.
_CUSTOM = regex(r"(?!AWS::)\w+::|AWS::CloudFormation::CustomResource")
_TRIAL = regex(r"(?i)(?:^|/)(?:tests?|e2e|fixtures|examples?|samples?)/")


class Template:
    def __init__(
        self,
        evaluation: Evaluation,
        key: str,
        content: dict[str, Any],
        values: Mapping[str, Any],
        stack_name: str = "",
        parents: tuple[tuple[str, str], ...] = (),
    ) -> None:
        """`stack_name` is empty unless a file states it. `parents` has the key and label of each nesting."""
        self._evaluation, self._stack = evaluation, evaluation.stack
        self._key, self._content, self._stack_name, self._parents = key, content, stack_name, parents
        self._prefix = "".join(f"{label}/" for _, label in parents)
        self._is_cdk = cdk.is_synthesized(key, content)
        self._outlines: dict[str, Block] = {}
        self._nested: dict[str, Template | None] = {}
        self._output_values: dict[str, Any] = {}
        self._resources = Resources()
        self._parameters = {
            name: self._parameter(name, as_dict(declared), values.get(name))
            for name, declared in as_dict(content.get("Parameters")).items()
        }
        self.conditions: dict[str, Any] = {}
        self.mappings: dict[str, Any] = {}
        self._intrinsics = Intrinsics(evaluation, self)
        self._macros = Macros(evaluation, self._intrinsics, key)
        self.mappings = self._section("Mappings")
        self.conditions = self._section("Conditions")
        self._outputs = self._section("Outputs")
        self._read_resources()

    def _section(self, name: str) -> dict[str, Any]:
        return as_dict(self._macros.expanded(self._content.get(name)))

    def _is_on(self, definition: Any) -> bool:
        """What depends on a condition that is not known may be deployed, and so is declared."""
        return self._intrinsics.holds(as_text(at(definition, "Condition"))) is not False

    def _read_resources(self) -> None:
        for transform in as_list(self._content.get("Transform")):
            if not _KNOWN_TRANSFORMS.fullmatch(name := as_text(at(transform, "Name") or transform)):
                self._evaluation.blind_spot(transform, "not rendered", f"the macro {name}")
        for name, resource in self._section("Resources").items():
            if self._is_on(resource):
                self._resources[name] = with_local_files(name, as_dict(resource), self._macros)
            else:
                self._nested_file(as_dict(resource))
        expand_sam(self._resources, self._section("Globals"))
        split_compounds(self._resources)

    def _parameter(self, name: str, declared: dict[str, Any], given: Any) -> Any:
        self._evaluation.files.spend()
        value, kind = declared.get("Default") if given is None else given, as_text(declared.get("Type"))
        if not isinstance(value, str | list) or value == UNKNOWN:
            return self._evaluation.open_value(f"{self._prefix}{name}")
        text = value if isinstance(value, str) else ",".join(map(as_text, value))
        if kind.startswith("AWS::SSM::Parameter::Value"):
            return self._stack.stored(self._stack.plain(text), "aws/ssm")
        if text and as_text(declared.get("NoEcho")).lower() == "true":
            text = _without_secrets(text)
        return pieces_of(text.replace(", ", ","), ",") if "List" in kind else text

    def reference(self, name: str) -> Any:
        if name in self._parameters:
            return self._parameters[name]
        if name.startswith("AWS::"):
            return _CONSTANTS[name] if name in _CONSTANTS else self._pseudo_parameter(name)
        if "." in name:
            return self.attribute(*name.split(".", 1))
        if not (block := self._outline(name)) or _CUSTOM.match(block.type):
            return UNKNOWN
        if block.row and block.type in _REF_IS_THE_NAME:
            return self._stack.attribute(block, listed(block.row.name)[0])
        return self._stack.handle(block.address)

    def _pseudo_parameter(self, name: str) -> str:
        evaluation = self._evaluation
        if name == "AWS::StackName":
            return self._stack_name or evaluation.open_value(f"{self._prefix}{name}")
        stated = {"AWS::Region": evaluation.region, "AWS::AccountId": evaluation.account}
        return stated.get(name) or evaluation.open_value(name)

    def attribute(self, name: str, attribute: str) -> Any:
        if self._resources.type_of(name) == _NESTED:
            nested = self._nested_template(name)
            return nested.output(attribute.removeprefix("Outputs.")) if nested else UNKNOWN
        if not (block := self._outline(name)):
            return UNKNOWN
        # SAM adds the last two to a function.
        own = ("Arn", "Alias", "Version") if block.type == "AWS::Lambda::Function" else ("Arn",)
        if attribute in own and not _CUSTOM.match(block.type):
            return self._stack.handle(block.address)
        return self._stack.attribute(block, attribute)

    def output(self, name: str) -> Any:
        if name not in self._output_values:
            self._output_values[name] = UNKNOWN
            if self._is_on(self._outputs.get(name)) and (stated := at(self._outputs, name, "Value")):
                self._output_values[name] = self._intrinsics.value(stated)
        return self._output_values[name]

    def _outline(self, name: str) -> Block | None:
        """With no field but its name. References need no more, and so may go round in a circle."""
        if name not in self._outlines and name in self._resources:
            fields: dict[str, Any] = {}
            block = self._outlines[name] = self._stack.add(self._block(self._resources.key(name), fields))
            properties = self._resources.properties_of(name)
            for path in listed(block.row.name) if block.row else ():
                if path in properties:
                    fields[path] = self._intrinsics.value(properties[path])
        return self._outlines.get(name)

    def _block(self, name: str, fields: dict[str, Any], kind: str = "") -> Block:
        evaluation = self._evaluation
        return Block(
            kind or self._resources.type_of(name),
            f"{self._prefix}{name}",
            self._label(name),
            fields,
            evaluation.place_of(name),
            folder_of(self._key),
            evaluation.account,
            evaluation.region,
            stem=str(name),
        )

    def _label(self, name: str) -> str:
        resource = as_dict(self._resources.get(name))
        label = as_text(resource.get(LABEL)) or (cdk.label_of(name, resource) if self._is_cdk else name)
        # A nested template that calls its queue `Queue` leaves the naming to its parent.
        is_generic = set(words(label)) <= set(words(self._resources.type_of(name)))
        return self._parents[-1][1] if self._parents and is_generic else label

    def add_blocks(self) -> None:
        for name in self._resources:
            kind, properties = self._resources.type_of(name), self._resources.properties_of(name)
            if kind == _NESTED and (nested := self._nested_template(name)):
                nested.add_blocks()
            elif kind == _NESTED or kind.endswith("::MODULE"):
                self._evaluation.blind_spot(name, "not rendered", f"{self._prefix}{self._label(name)}")
            elif (kind in rows() or "ServiceToken" in properties) and (outline := self._outline(name)):
                fields = with_substitutions(
                    as_dict(self._intrinsics.value(properties)), self._evaluation.files
                )
                self._stack.add(replace(outline, fields=fields))
        for name, output in self._outputs.items():
            exported = self._intrinsics.plain(at(output, "Export", "Name")) if self._is_on(output) else ""
            # serverless.yml asks for any output as `stack.output`, and no export has a dot in its name.
            stacks = filter(None, () if self._parents else (self._stack_name, self._evaluation.alias))
            for number, title in enumerate(filter(None, (exported, *(f"{one}.{name}" for one in stacks)))):
                block = self._block(name, {"Name": title, "Value": self.output(name)}, "Export")
                self._stack.add(replace(block, address=f"{self._prefix}Outputs.{name}.{number}"))

    def _nested_file(self, resource: dict[str, Any]) -> str | None:
        if resource.get("Type") not in (_NESTED, "AWS::Serverless::Application"):
            return None
        stated = at(resource, "Properties", "TemplateURL") or at(resource, "Properties", "Location")
        key = self._evaluation.files.find(cdk.asset_of(resource) or self._intrinsics.plain(stated), self._key)
        # A template is still deployed by itself if only a test or an example nests it.
        if key and (_TRIAL.search(key) or not _TRIAL.search(self._evaluation.files.key)):
            self._stack.includes.append(key)
        return key

    def _nested_template(self, name: str) -> "Template | None":
        if name in self._nested:
            return self._nested[name]
        self._nested[name] = None
        key = self._nested_file(self._resources[name])
        content = as_dict(self._evaluation.files.load_unless_templated(key)) if key else {}
        if key and "Resources" in content:
            parents = (*self._parents, (self._key, self._label(name)))
            if any(key == outer for outer, _ in parents):
                raise ParseError(f"{key} is nested in itself")
            if len(parents) > _MAX_NESTING:
                raise LimitError(f"its stacks are nested more than {_MAX_NESTING} deep")
            values = as_dict(self._intrinsics.value(self._resources.properties_of(name).get("Parameters")))
            self._nested[name] = Template(self._evaluation, key, content, values, parents=parents)
        return self._nested[name]


def _without_secrets(text: str) -> str:
    """A parent stack may pass a reference, which holds nothing."""
    if re.fullmatch(r"arn:[\w:/.-]+|_[rms][0-9a-f]{12}_|\{\{resolve:[^{}]*\}\}", text):
        return text
    address = evident(scrub("secret", text)) if is_known(text) else ""
    return address if address and "|" not in address else UNKNOWN
