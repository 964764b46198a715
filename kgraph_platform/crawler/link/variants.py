"""What a variant's path says of it: its environment, its purpose and the project that it belongs to."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from kgraph_platform.crawler.claims import Variant, Workload
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.model.environments import environment_key, environment_named
from kgraph_platform.model.provenance import Purpose
from kgraph_platform.regexes import regex

_PURPOSE_WORDS: dict[Purpose, set[str]] = {
    "test": {"test", "tests", "testing", "testdata", "e2e", "fixture", "fixtures", "ci", "loadtest"},
    "example": {"example", "examples", "sample", "samples", "demo", "demos", "tutorial", "tutorials"},
    "local": {"local", "localdev", "devcontainer", "debug", "tools", "hack"},
}
_PURPOSES = {word: purpose for purpose, words in _PURPOSE_WORDS.items() for word in words}
_KINDS_OF_TEST = {"acceptance", "functional", "integration", "load", "perf", "performance", "smoke", "unit"}
# What lies within these is named after its environment, as `overlays/prod-eu` and `values-prod-eu.yaml` are.
_CHOICES = {"overlay", "overlays", "env", "envs", "environment", "environments", "clusters", "values"}
# These say how something is deployed, and not what.
_DEPLOYMENT_WORDS = _CHOICES | {
    *("base", "chart", "charts", "compose", "deploy", "deployment", "deployments", "docker", "helm", "infra"),
    *("k8s", "kube", "kubernetes", "kustomize", "manifest", "manifests", "openshift", "ops", "override"),
    *("cfn", "cloudformation", "iac", "opentofu", "terraform", "tf", "tfvars", "tofu"),
}
_LISTS = {"apps", "applications", "namespaces", "services", "workloads"}
_TEST_RUNNERS = {"cypress", "e2e", "playwright", "sut", "test", "tests"}
_TESTS = {"test", "tests", "__tests__", "__mocks__", "testdata", "e2e", "fixtures", "cypress"}
# At the top of a service's folder, these are no part of what runs.
_BESIDE_THE_CODE = word_set("""
    ansible benchmark benchmarks ci demo doc docs documentation example examples hack loadtest sample samples
    script scripts spec terraform tools
""")
# These are also what an application's own folders are called.
_MAY_BE_CODE = {"base", "env", "envs", "environment", "environments", "infra", "values"}
_FILE_ENDING = regex(r"\.(ya?ml|json)$")
_WORD = regex(r"pre-prod(?:uction)?|[a-z0-9]+", re.IGNORECASE)

PROGRAMS = Variant("code", ".")
"""The runnable modules that no manifest deploys."""


class Mark(NamedTuple):
    """When an element holds. Its fields are the last arguments of `Declarations.node` and `edge`."""

    environment: str | None = None
    purpose: Purpose | None = None

    def within(self, outer: "Mark") -> "Mark":
        return Mark(self.environment or outer.environment, self.purpose or outer.purpose)


def _words(text: str) -> list[str]:
    return _WORD.findall(_FILE_ENDING.sub("", text))


def _mark_of_word(word: str, test_is_environment: bool) -> Mark:
    purpose, environment = _PURPOSES.get(word.lower()), environment_named(word)
    return Mark(environment) if environment and (test_is_environment or not purpose) else Mark(None, purpose)


def _mark_of_segment(segment: str, parent: str) -> Mark:
    """A folder such as `dev-portal` or `sample-service` is named after what it holds, and marks nothing."""
    words = _words(segment)
    folded, above = {word.lower() for word in words}, set(_words(parent.lower()))
    is_choice = bool(_CHOICES & (folded | above))
    telling = [word for word in words if word.lower() not in _DEPLOYMENT_WORDS | _KINDS_OF_TEST]
    if len(telling) > 1 and not is_choice and "compose" not in folded and not folded <= _PURPOSES.keys():
        return Mark()
    # `apps/tools` is a namespace like any other.
    if folded == {"tools"} and above & _LISTS:
        return Mark()
    is_deployed = bool(_DEPLOYMENT_WORDS & above) and "compose" not in folded and not _KINDS_OF_TEST & folded
    marks = (_mark_of_word(word, is_choice or is_deployed) for word in telling)
    return next(filter(any, marks), Mark())


@lru_cache(maxsize=4096)
def _mark_of_path(path: str) -> Mark:
    mark, segments = Mark(), path.split("/")
    for segment, parent in zip(segments, ["", *segments], strict=False):
        mark = _mark_of_segment(segment, parent).within(mark)
    return mark


def purpose_of_path(path: str) -> Purpose | None:
    return _mark_of_path(path).purpose


def is_about_deploying(name: str) -> bool:
    """Whether a folder's name says only how something is deployed, as `k8s` or `helm-charts` does."""
    words = _words(name.lower())
    return bool(words) and _DEPLOYMENT_WORDS.issuperset(words)


def is_beside_the_code(parts: list[str]) -> bool:
    """Whether a folder, by its path within a project, holds tests, manuals, tools or deployments."""
    parts = [part.lower() for part in parts]
    # A Java package may have any name.
    outer = parts[: parts.index("main")] if "main" in parts else parts
    top = parts[0] if parts else ""
    is_deployment = top not in _MAY_BE_CODE and is_about_deploying(top)
    return top in _BESIDE_THE_CODE or top.startswith(".") or is_deployment or not _TESTS.isdisjoint(outer)


@lru_cache(maxsize=4096)
def home_of(variant: Variant) -> tuple[str, ...]:
    """The folder of the project that it deploys: `billing` for `billing/deploy/overlays/prod`."""
    home: list[str] = []
    for segment in variant.path.split("/"):
        is_deployment = _DEPLOYMENT_WORDS.intersection(_words(segment.lower()))
        if segment == "." or is_deployment or _FILE_ENDING.search(segment) or any(_mark_of_path(segment)):
            break
        home.append(segment)
    return tuple(home)


def share_a_project(one: Variant, other: Variant) -> bool:
    """Whether one's project is the other's, or holds it."""
    return all(own == theirs for own, theirs in zip(home_of(one), home_of(other), strict=False))


def label_of(variant: Variant) -> str:
    """Tells it from the other variants of its platform, in an id."""
    return _FILE_ENDING.sub("", variant.path)


class Variants:
    def __init__(self, workloads: Sequence[Workload], environment: str | None) -> None:
        """`environment` is the crawl's own, which replaces those that paths name."""
        self._environment = environment
        self.mark = cache(self._mark)
        main = {workload.place for workload in workloads if not purpose_of_path(workload.key.variant.path)}
        # Where nothing else deploys a source, its local or example deployment is its main one.
        self._has_main = bool(main)
        # So is an example of a Terraform module that nothing else calls.
        self._only_callers = {
            variant
            for workload in workloads
            if (variant := workload.key.variant).platform == "cloud"
            and purpose_of_path(variant.path) == "example"
            and not (workload.place in main or purpose_of_path(workload.place.file.rpartition("/")[0]))
        }

    def _mark(self, variant: Variant) -> Mark:
        environment, purpose = _mark_of_path(variant.path)
        is_main = variant in self._only_callers or not (self._has_main or purpose == "test")
        return Mark(self._environment or environment, None if is_main else purpose)

    def any_is_real(self, variants: Iterable[Variant]) -> bool:
        """Whether one of them is not for tests, examples or local work."""
        return any(not self.mark(variant).purpose for variant in variants)

    def marks(self, workload: Workload) -> list[Mark]:
        """One for each of its profiles."""
        outer = self.mark(workload.key.variant)
        if workload.name.lower() in _TEST_RUNNERS and workload.key.variant.platform == "compose":
            outer = outer._replace(purpose="test")
        marks = [_mark_of_path(f"compose.{profile}").within(outer) for profile in workload.profiles]
        marks = [mark._replace(environment=self._environment or mark.environment) for mark in marks]
        return list(dict.fromkeys(marks)) or [outer]


def differ_in_environment(one: Variant, other: Variant) -> bool:
    own, theirs = _mark_of_path(one.path).environment, _mark_of_path(other.path).environment
    return bool(own and theirs and environment_key(own) != environment_key(theirs))


def are_counterparts(one: Variant, other: Variant) -> bool:
    """Whether their places alone show two ways to deploy one project."""
    if one.platform != other.platform:
        return home_of(one) == home_of(other)
    return _unmarked(one.base or one.path) == _unmarked(other.base or other.path)


@lru_cache(maxsize=4096)
def _unmarked(path: str) -> list[str]:
    telling = (word for word in _words(path.lower()) if word not in _DEPLOYMENT_WORDS)
    return [word for word in telling if word not in _PURPOSES and not environment_named(word)]


def without_environment(name: str, variant: Variant) -> str:
    """`api` for the `api-prod` of a variant for production."""
    if not (environment := _mark_of_path(variant.path).environment):
        return name
    words, key = name.split("-"), environment_key(environment)
    if environment_key(words[-1]) == key:
        return "-".join(words[:-1]) or name
    return "-".join(words[1:]) if environment_key(words[0]) == key else name
