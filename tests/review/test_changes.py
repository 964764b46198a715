"""What counts as a change, and what does not."""

import shutil
from importlib.resources import files
from textwrap import dedent

import pytest

from tests.support.command import Kgraph
from tests.support.git import arrows, compose
from tests.support.needs import need_program, needs

pytestmark = pytest.mark.slow

FINDINGS = ("added", "removed", "changed", "services", "owners", "operations")
DOUBTS = ("blind_spots", "unconfirmed", "unread")
CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: search\nversion: 1.0.0\n",
    "chart/values.yaml": "index: http://index-a.example.net\n",
    "chart/templates/search.yaml": """
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: search}
        spec:
          template:
            spec:
              containers:
                - name: search
                  image: acme/search
                  env:
                    - {name: INDEX_URL, value: {{ .Values.index | quote }}}
    """,
}
QUEUES = """
    resource "aws_sqs_queue" "%s" { name = "%s" }
    resource "aws_lambda_function" "mailer" { function_name = "mailer" }
    resource "aws_lambda_event_source_mapping" "in" {
      event_source_arn = aws_sqs_queue.%s.arn
      function_name    = aws_lambda_function.mailer.arn
    }
"""


def found(review):
    return {key for key in (*FINDINGS, *DOUBTS) if review[key]}


def test_what_comes_and_goes_has_its_file_and_line(kgraph, git):
    built = {"build": "web", "environment": {"CART_URL": "http://cart:80"}}
    git.commit({"compose.yaml": compose(web=built, cart=[]), "CODEOWNERS": "/web/ @acme/front\n"})
    built["environment"] = {"PAY_URL": "http://pay:80"}
    git.write({"compose.yaml": compose(pay=[], web=built), "CODEOWNERS": "#\n/web/ @acme/shop\n"})

    review = kgraph.json("diff", "HEAD", "--check", exit_code=3)

    assert [
        (row["from"], row["to"], row["file"], row["line"]) for row in review["removed"] + review["added"]
    ] == [
        ("web", "cart", "compose.yaml", 2),
        ("web", "pay", "compose.yaml", 3),
    ]
    assert [(service["change"], service["name"], service["places"]) for service in review["services"]] == [
        ("added", "pay", ["compose.yaml:2"]),
        ("removed", "cart", ["compose.yaml:3"]),
    ]
    assert [(owner["change"], owner["name"], owner["team"], owner["line"]) for owner in review["owners"]] == [
        ("added", "web", "@acme/shop", 2),
        ("removed", "web", "@acme/front", 1),
    ]
    lines = [" ".join(line.split()) for line in kgraph("diff", "HEAD").stdout.splitlines()]
    assert {"- web -> cart compose.yaml:2", "+ @acme/shop as owner of web CODEOWNERS:2"} <= set(lines)


@needs(need_program, "helm", "Helm")
def test_the_rows_are_those_in_which_two_crawls_differ(kgraph, git, tmp_path):
    shutil.copytree(str(files("kgraph_platform.demo") / "shop"), git.root, dirs_exist_ok=True)
    ingress = """
        apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata: {name: public}
        spec: {defaultBackend: {service: {name: search, port: {number: 80}}}}
    """
    program = 'import requests\nif __name__ == "__main__":\n    requests.get("http://%s:8080/x")\n'
    base = CHART | {
        "infra/main.tf": QUEUES % (("mail",) * 3),
        "jobs/compose.yaml": compose(report={"build": "."}, rates=[], taxes=[]),
        "jobs/Dockerfile": "FROM python\nCOPY . .\nCMD python main.py\n",
        "jobs/main.py": program % "rates",
    }
    head = {
        "chart/values.yaml": "index: http://index-b.example.net\n",
        "chart/templates/ingress.yaml": ingress,
        "infra/main.tf": QUEUES % (("letters",) * 3),
        "jobs/main.py": program % "taxes",
    }
    crawled = []
    for number, state in enumerate((base, head)):
        git.commit(state)
        (other := Kgraph(tmp_path / f"home{number}"))("crawl", ".")
        crawled.append(other.json("deps"))

    # What lies in the working tree is nothing to two commits.
    git.write({"infra/more.tf": "", "chart/values.yaml": None})

    review = kgraph.json("diff", "HEAD~1", "HEAD")

    for key, own, other in (("removed", *crawled), ("added", *reversed(crawled))):
        expected = [row for row in own if row not in other]
        assert [{name: row[name] for name in expected[0]} for row in review[key]] == expected
    assert {row["from"] for row in review["added"]} == {"ingress/public", "mailer", "report", "search"}
    assert {(service["change"], service["name"], service["kind"]) for service in review["services"]} == {
        ("added", "ingress/public", "entry"),
        ("added", "letters", "topic"),
        ("removed", "mail", "topic"),
    }
    assert not review["unread"]


def test_moving_reformatting_and_renaming_are_no_change(kgraph, git):
    def project(folder, cart):
        web = {"build": "web", "environment": {"CART_URL": f"http://{cart}:80", "OLD_URL": "http://old:1"}}
        return {
            f"{folder}/compose.yaml": compose(web=web, **{cart: {"build": cart}}, db={"image": "postgres"}),
            f"{folder}/web/Dockerfile": "FROM nginx\n",
            f"{folder}/{cart}/Dockerfile": "FROM node\n",
            f"{folder}/{cart}/cart.proto": "service Cart { rpc Get (A) returns (B); }\n",
            f"{folder}/broken/compose.yaml": "services: [\n",
        }

    git.commit(before := project("old", "cartservice") | {"CODEOWNERS": "* @acme/all\n"})
    after = {
        key: "\ufeff\r\n\r\n" * ("compose" in key and "broken" not in key) + text
        for key, text in project("new", "cart").items()
    }
    git.write(dict.fromkeys(before) | after | {"CODEOWNERS": "# Ours\n*   @acme/all\n"})

    review = kgraph.json("diff", "HEAD", "--check")

    assert found(review) == {"services"}
    assert [(one["change"], one["was"], one["name"]) for one in review["services"]] == [
        ("renamed", "cartservice", "cart")
    ]


def test_services_that_share_a_folder_or_a_layout_are_not_taken_for_each_other(kgraph, git):
    def running(built, *names):
        services = {name: {"build": ".", "command": name} for name in names} | {built: {"build": built}}
        return {"compose.yaml": compose(**services), f"{built}/Dockerfile": "FROM node\n"}

    git.commit(running("cart", "web", "mailer") | {"Dockerfile": "FROM python\n"})
    git.write(running("pay", "web", "indexer") | {"cart/Dockerfile": None})

    services = kgraph.json("diff", "HEAD")["services"]

    assert [(one["change"], one["name"]) for one in services] == [
        ("added", "indexer"),
        ("added", "pay"),
        ("removed", "cart"),
        ("removed", "mailer"),
    ]


def test_a_caller_that_still_names_a_removed_service_now_points_nowhere(kgraph, git):
    worker = {"image": "acme/worker", "environment": {"CART_HOST": "cart"}}
    git.commit({"compose.yaml": compose(web=["cart"], worker=worker, cart=[])})
    git.write({"compose.yaml": compose(web=["cart"], worker=worker)})

    review = kgraph.json("diff", "HEAD")

    assert arrows(review["removed"]) == ["web -> cart", "worker -> cart"]
    assert [(row["from"], row["to_kind"]) for row in review["added"]] == [
        ("web", "unresolved"),
        ("worker", "unresolved"),
    ]


def test_a_weak_declaration_that_turns_firm_is_changed(kgraph, git):
    web, db = {"image": "acme/web", "depends_on": ["db"]}, {"image": "postgres"}
    git.commit({"compose.yaml": compose(web=web, db=db)})
    git.write({"compose.yaml": compose(web=web | {"environment": {"DB_URL": "postgres://db/shop"}}, db=db)})

    review = kgraph.json("diff", "HEAD", "--check", exit_code=3)

    assert found(review) == {"changed"}
    assert [(row["was"]["basis"], row["basis"]) for row in review["changed"]] == [("start order", "address")]


def test_environments_and_variants_narrow_it_as_they_do_the_questions(kgraph, git):
    git.commit({"compose.yaml": compose(web=[], cart=[], pay=[])})
    git.write(
        {
            "compose.staging.yaml": compose(web={"environment": {"CART_URL": "http://cart:80"}}),
            "compose.test.yaml": compose(web={"environment": {"PAY_URL": "http://pay:80"}}),
        }
    )

    assert arrows(kgraph.json("diff", "HEAD", "--env", "stg")["added"]) == ["web -> cart"]
    result = kgraph("diff", "HEAD", "--env", "prod", "--all-variants")
    assert "web -> pay" in result.stdout
    assert "web -> cart" not in result.stdout
    assert "No environment is named 'prod'. There are: staging." in result.stderr


def test_operations_that_leave_a_contract(kgraph, git):
    def openapi(title, *paths):
        return f"openapi: 3.0.0\ninfo: {{title: {title}}}\npaths:\n" + "".join(
            f"  {path}\n" for path in paths
        )

    def proto(*methods):
        return (
            "package shop;\nservice Cart {\n"
            + "".join(f"rpc {name} (A) returns (B);\n" for name in methods)
            + "}"
        )

    events = "asyncapi: 2.6.0\ninfo: {title: Events}\nchannels:\n  paid: {subscribe: {}}\n"
    git.commit(
        {
            "api/openapi.yaml": openapi(
                "Orders", "/orders: {get: {}}", "/orders/{id}:\n    get: {}\n    delete: {}"
            ),
            "old/openapi.yaml": openapi("Stock", "/stock: {get: {}}"),
            "cart.proto": proto("Get", "Empty"),
            "web/cart.proto": proto("Get", "Empty"),
            "copy/cart.proto": proto("Get", "Empty"),
            "health.proto": "package grpc.health.v1;\nservice Health { rpc Check (A) returns (B); }",
            "asyncapi.yaml": events + "  sent: {subscribe: {}}\n",
        }
    )
    git.write(
        {
            "api/openapi.yaml": openapi("Shop", "/orders/{order}: {get: {}}", "/orders: {get: {}, post: {}}"),
            "old/openapi.yaml": None,
            "new/openapi.yaml": openapi("Inventory", "/stock: {get: {}}"),
            "cart.proto": proto("Get"),
            "copy/cart.proto": None,
            "health.proto": None,
            "asyncapi.yaml": events,
        }
    )

    lost = kgraph.json("diff", "HEAD", "--check", exit_code=3)["operations"]

    assert [(one["contract"], one["operation"], one["places"], one["still_in"]) for one in lost] == [
        ("Events", "SEND sent", ["asyncapi.yaml:5"], []),
        ("Orders", "DELETE /orders/{id}", ["api/openapi.yaml:7"], []),
        ("shop.Cart", "Empty", ["cart.proto:4"], ["web/cart.proto"]),
    ]


def test_operations_are_followed_into_other_files(kgraph, git):
    api = "openapi: 3.0.0\ninfo: {title: Orders}\npaths:\n  /orders: %s\n"
    git.commit({"api/openapi.yaml": api % "{get: {}, delete: {}}"})
    git.commit(
        {"api/openapi.yaml": api % "{$ref: paths/all.yaml}", "api/paths/all.yaml": "get: {}\ndelete: {}\n"}
    )
    assert kgraph.json("diff", "HEAD~1", "--check")["notes"] == []

    git.write({"api/paths/all.yaml": "get: {}\n"})
    lost = kgraph.json("diff", "HEAD")["operations"]
    assert [(one["operation"], one["places"]) for one in lost] == [
        ("DELETE /orders", ["api/paths/all.yaml:2"])
    ]

    git.write({"api/paths/all.yaml": None})
    assert found(kgraph.json("diff", "HEAD")) == {"unread", "unconfirmed"}


@needs(need_program, "helm", "Helm")
def test_the_edited_line_comes_first_though_evidence_names_a_template(kgraph, git):
    web = {"image": "acme/web", "environment": {"UP_URL": "${UP}"}}
    variables = "OTHER=http://%s:80\nUP=http://%s:80\n"
    git.commit(CHART | {"compose.yaml": compose(web=web, cart=[], pay=[]), ".env": variables % ("a", "cart")})
    git.write({".env": variables % ("pay", "pay"), "chart/values.yaml": "#\nindex: http://b.example.net\n"})

    review = kgraph.json("diff", "HEAD")

    assert [row["places"] for row in review["removed"] + review["added"]] == [
        ["chart/values.yaml:1", "chart/templates/search.yaml:11"],
        [".env:2", "compose.yaml:2"],
        ["chart/values.yaml:2", "chart/templates/search.yaml:11"],
        [".env:2", "compose.yaml:2"],
    ]


@needs(need_program, "helm", "Helm")
def test_a_service_that_leaves_one_environment_is_changed(kgraph, git):
    workload = dedent(CHART["chart/templates/search.yaml"])
    optional = "{{ if not .Values.idle }}" + workload.replace("search", "indexer") + "{{ end }}"
    git.commit(CHART | {"chart/templates/indexer.yaml": optional, "chart/values-prod.yaml": "idle: false\n"})
    git.write({"chart/values-prod.yaml": "idle: true\n", "chart/values-dev.yaml": "idle: false\n"})

    result = kgraph("diff", "HEAD", "--check", exit_code=3)

    changed = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("  ~")]
    assert changed == ["indexer", "indexer"]
    assert result.stdout.count("was in default, prod, now in default, dev") == 2
    assert "1 service changed, 1 dependency changed." in result.stdout
    assert "found only after the change: dev." in result.stderr


def test_a_small_folder_that_moves_whole_takes_its_service_along(kgraph, git):
    def built(name):
        return {
            "compose.yaml": compose(**{name: {"build": name}}),
            f"{name}/Dockerfile": "FROM python\n",
            f"{name}/app.py": "print(1)\n",
        }

    git.commit(built("voting-app"))
    git.write(dict.fromkeys(built("voting-app")) | built("vote"))

    services = kgraph.json("diff", "HEAD", "--check")["services"]

    assert [(one["was"], one["name"]) for one in services] == [("voting-app", "vote")]


def test_a_namesake_in_another_organisation_is_another_owner(kgraph, git):
    services = compose(web={"build": "web"}, cart={"build": "cart"})
    git.commit({"compose.yaml": services, "CODEOWNERS": "/web/ @acme/shop\n/cart/ @shop\n"})
    git.write({"CODEOWNERS": "/web/ @globex/shop\n/cart/ @Acme/Shop\n"})

    owners = kgraph.json("diff", "HEAD")["owners"]

    assert [(one["change"], one["name"], one["team"]) for one in owners] == [
        ("added", "web", "@globex/shop"),
        ("removed", "web", "@acme/shop"),
    ]


def test_a_file_that_cannot_be_read_is_neither_a_removal_nor_an_all_clear(kgraph, git):
    api = "openapi: 3.0.0\ninfo: {title: Orders}\npaths:\n  /orders: %s\n"
    git.commit(
        {
            "a/compose.yaml": compose(web=["cart"], cart=[]),
            "b/compose.yaml": compose(mail=["smtp"], smtp=[]),
            "c/compose.yaml": "services: [\n",
            "d/compose.yaml": "services: {\n",
            "cart.proto": "service Cart { rpc Get (A) returns (B); }",
            "openapi.yaml": api % "{get: {}}",
        }
    )
    git.write(
        {
            "a/compose.yaml": "services:\n  web: [\n",
            "b/compose.yaml": None,
            "moved/compose.yaml": compose(mail=["smtp"], smtp=[]) + "  oops: [\n",
            "c/compose.yaml": compose(mended={"image": "redis"}),
            "cart.proto": "service Cart {",
            "openapi.yaml": api % "{$ref: orders.yaml}",
        }
    )

    review = kgraph.json("diff", "HEAD", "--check", exit_code=3)

    assert not found(review) & set(FINDINGS)
    assert {unread["file"]: unread["side"] for unread in review["unread"]} == {
        "c/compose.yaml": "base",
        **dict.fromkeys(["a/compose.yaml", "moved/compose.yaml", "cart.proto", "openapi.yaml"], "head"),
    }
    assert {(doubt["change"], doubt["name"], doubt["value"]) for doubt in review["unconfirmed"]} == {
        ("added", "mended", ""),
        ("removed", "mail", ""),
        ("removed", "smtp", ""),
        ("removed", "mail", "smtp"),
        ("removed", "Orders", "GET /orders"),
    }
    assert review["notes"] == ["1 file that the change does not touch could not be read: d/compose.yaml."]


def test_a_broken_file_does_not_hide_a_removal_elsewhere(kgraph, git):
    git.commit({"a/compose.yaml": compose(web=["cart"], cart=[]), "b/compose.yaml": compose(mail=[])})
    git.write({"a/compose.yaml": compose(web=[], cart=[]), "b/compose.yaml": "services: [\n"})

    review = kgraph.json("diff", "HEAD")

    assert (arrows(review["removed"]), found(review)) == (["web -> cart"], {"removed", "unread"})


def test_a_changed_chart_that_is_not_rendered_is_no_all_clear(kgraph, git, tmp_path, monkeypatch):
    git.commit(CHART)
    git.write({"chart/values.yaml": "index: http://index-b.example.net\n"})
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    result = kgraph("diff", "HEAD", "--check", exit_code=3)

    assert "chart/Chart.yaml  before and after: not rendered, since helm is not installed" in result.stdout
    assert "no all-clear" in result.stdout


@needs(need_program, "helm", "Helm")
def test_values_with_which_a_chart_no_longer_renders_remove_nothing(kgraph, git):
    check = '{{ if .Values.strict }}{{ fail "no" }}{{ end }}\n'
    values = "index: http://index-prod.example.net\n"
    git.commit(CHART | {"chart/templates/check.yaml": check, "chart/values-prod.yaml": values})
    git.write({"chart/values-prod.yaml": values + "strict: true\n"})

    review = kgraph.json("diff", "HEAD", "--check", exit_code=3)

    assert found(review) == {"unread", "unconfirmed"}
    assert [doubt["value"] for doubt in review["unconfirmed"]] == ["index-prod.example.net:80"]


def test_an_address_that_moves_into_a_secret_is_not_removed(kgraph, git):
    template = CHART["chart/templates/search.yaml"].replace("value: {{ .Values.index | quote }}", "%s")
    git.commit({"search.yaml": template % "value: 'http://index.example.net'"})
    git.write({"search.yaml": template % "valueFrom: {secretKeyRef: {name: index, key: url}}"})

    review = kgraph.json("diff", "HEAD", "--check", exit_code=3)

    assert found(review) == {"blind_spots", "unconfirmed"}
    assert [(spot["service"], spot["gap"]) for spot in review["blind_spots"]] == [("search", "secret")]
