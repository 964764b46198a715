"""Which files are a program's configuration, by their paths and by what they begin with."""

import re

from kgraph_platform.crawler.formats import HEAD_SIZE, is_vendored
from kgraph_platform.regexes import regex

TEMPLATE_ENDINGS = (
    *("example", "sample", "dist", "default", "template", "tmpl", "ctmpl", "tpl", "j2", "jinja", "jinja2"),
    "erb",
)

_TEMPLATE_ENDING = regex(rf"(?:[.-](?:{'|'.join(TEMPLATE_ENDINGS)})){{1,3}}$")
_ENVIRONMENT_ENDING = regex(r"(?<=\.conf)\.(?:prod\w*|dev\w*|docker|local|stag\w+|k8s|in|ssl|https?)$")
_OTHER_FOLDER = regex(
    r"\.(?!docker$|envs?$|deploy$|nginx$).+|tests?|.+\.\w*tests?|(integration|functional)-?tests?|spec|e2e"
    r"|cypress|__\w+__|test-?data|test[_-]fixtures|fixtures?|cassettes|obj|target"
)
# A service may have such a name too, so these rule out only the files that are not named as config.
_DATA_FOLDER = regex(
    r"_?locales?|i18n|l10n|_?langs?|translations?|dashboards|postman|migrations|changelogs?|mocks?|snapshots"
    r"|wiremock|specs|seeds?|schemas?|values|workflows|public|static|assets|wwwroot"
)
# Manuals, unless they are a service; the source sets of Java's tests; and the members of Java's archives.
_OTHER_PATH = regex(
    r"(?:^|/)(?:(?:docs?|documentation)/(?!src/main/|nginx\.conf$)|src/(?:it|[\w-]*test\w*)/resources/)"
    r"|\.[jwe]ar!/"
)
_OTHER_NAME = regex(
    r"\.(?!env|htaccess).*|.*[.-]lock\.\w+|npm-shrinkwrap\.json|.*\.(schema|deps|runtimeconfig|min|map)\.json"
    r"|(package|composer|bower|deno|lerna|nx|turbo|angular|project|global|libman|manifest|renovate|nodemon|hugo"
    r"|nest-cli|launchsettings|bundleconfig|components|typings|vercel|firebase|biome|pnpm-workspace|schema"
    r"|cargo|poetry|pubspec|shard|rust-toolchain|rustfmt|clippy|deny|ruff|netlify|gopkg|book|buf(\.\w+)?"
    r"|chart|requirements|skaffold|kustomization|helmfile|mkdocs|_config|codecov|crowdin|appveyor|codefresh"
    r"|circle|docfx|lefthook|taskfile|swagger|openapi)\.(json[c5]?|ya?ml|toml)"
    r"|([tj]sconfig|tslint|eslint|jest|cypress|babel|azure-pipelines?|cloudbuild|buildspec|bitbucket-pipelines"
    r"|(docker-)?compose|values)([._-].*)?\.(json|ya?ml)|.*[._-]values\.ya?ml|.*postman.*|.*\.libs?\..*"
    r"|(gradle|local|pom|git|build|sonar-project|.*-wrapper|(validation)?messages(_\w+)?|.*_[a-z]{2}_[a-z]{2})"
    r"\.properties|(setup|tox|pytest|mypy|pylintrc|buildout)\.(cfg|ini)|(nuget|packages)\.config"
    r"|.*\.versions\.toml|.*spring-configuration-metadata\.json|openssl.*\.cnf"
    r"|(mybatis[_-]?)?generator([_-]?config)?\.(xml|properties)"
)
_MANIFEST = regex(r"^kind:[ \t]*[A-Z]\w+[ \t\r]*$|\{\{-? *(?:\.Values|\.Release|include )", re.MULTILINE)
# Contracts, deployments, jobs, schemas, dashboards, collections of requests, and changes to a database.
_OTHER_CONTENT = regex(
    r"""^ {0,4}["']?(?:(?:openapi|swagger|asyncapi|AWSTemplateFormatVersion|lockfileVersion)["']?: *["']?\d"""
    r"""|databaseChangeLog)|^runs:|json-schema\.org/|schema\.getpostman\.com|"panels"[ \t]*:"""
    r"|deploymentTemplate\.json",
    re.MULTILINE,
)
# Keycloak's export of a realm lists its clients' pages.
_REALM = regex(r'^[ \t]{0,4}"realm" ?:', re.MULTILINE)
_OF_A_REALM = regex(r'"(?:sslRequired|accessTokenLifespan|realmRoles|redirectUris)" ?:')
_IMAGE = regex(r"""^[ \t]+"?image"?[ \t]*:""", re.MULTILINE)
_CONFIG_NAME = regex(
    r"(application\w*|bootstrap|appsettings|ocelot|krakend|database|persistence|logback|log4j2?|\.env)([._-].*)?|(.*[._-])?(app|micro)?"
    r"(conf|config|configuration|settings|env|parameters)([._-].*)?"
)
_STATES_ITS_SYNTAX = regex(r"(?i)(?:\.(?:ya?ml|json|toml|properties|xml)|(?:web|app)\.config)$")
_CONFIG_FOLDER = regex(r"(.*[._-])?(conf|configs?|configurations?|settings|etc|cfg)([._-].*)?")


def plain_name(key: str) -> str:
    """The file's name in lower case, without the endings that make it a template."""
    return _TEMPLATE_ENDING.sub("", key.rpartition("/")[2].lower())


def ending_of(key: str) -> str:
    """That of `nginx.conf.prod` is `conf`."""
    _, dot, ending = _ENVIRONMENT_ENDING.sub("", plain_name(key)).rpartition(".")
    return ending if dot else ""


def may_be_config(key: str) -> bool:
    folders = key.lower().split("/")[:-1]
    if _OTHER_NAME.fullmatch(plain_name(key)) or is_vendored(key) or _OTHER_PATH.search(key.lower()):
        return False
    near = folders if ending_of(key) == "json" else folders[-3:]
    lies_with_data = any(map(_DATA_FOLDER.fullmatch, near)) and not is_named_as_config(key)
    return not (lies_with_data or any(map(_OTHER_FOLDER.fullmatch, folders)))


def holds_something_else(key: str, text: str) -> bool:
    head = text[:HEAD_SIZE]
    if _MANIFEST.search(head) or (_REALM.search(head) and _OF_A_REALM.search(head)):
        return True
    if is_named_as_config(key) or "\nspring:" in f"\n{head}":
        return False
    return bool(_IMAGE.search(head) or _OTHER_CONTENT.search(head))


def is_named_as_config(key: str) -> bool:
    return bool(_CONFIG_NAME.fullmatch(plain_name(key)))


def lies_with_config(key: str) -> bool:
    folders = key.lower().split("/")[:-1]
    # Java's resources also hold data, which is mostly JSON.
    if not {"resources", "web-inf"}.isdisjoint(folders) and not plain_name(key).endswith(".json"):
        return True
    return any(map(_CONFIG_FOLDER.fullmatch, folders[-2:]))


def must_be_sound(key: str, data: bytes) -> bool:
    """Whether a fault is worth a dead letter. A template need not be valid until it is rendered."""
    is_template = plain_name(key) != key.rpartition("/")[2].lower() or re.search(rb"\{[{%]|<%", data)
    return bool(_STATES_ITS_SYNTAX.search(key)) and is_named_as_config(key) and not is_template
