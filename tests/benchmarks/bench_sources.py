"""Crawls of many small repositories, against the release, in CPU time with that of child processes."""

import shutil
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import pytest

from tests.benchmarks.bench_crawl import service_files
from tests.benchmarks.measure import Figure
from tests.benchmarks.released import CHECKOUT, RELEASE, Released, cpu_seconds
from tests.support.crawling import write_files
from tests.support.git_hosts import GitHost, without_tokens

REPOSITORIES = 100
FEW, MANY = 10, 400
ADDED_AT_ONCE = 32
ROUNDS = 3


def repository_files(number):
    files = service_files(number)
    # A bare word makes the link ask for the other sources' names. Every tenth is defined by a later source.
    files[".env"] += f"STOCK_HOST=s{number + 1 if number % 10 == 0 else number - 1}\n"
    return files | {
        "CODEOWNERS": f"* @shop/team{number % 40}\n",
        "README.md": f"# s{number}\n\nIt calls s{number // 2}.\n",
        "Dockerfile": "FROM python:3.13\nCOPY . .\nCMD python app.py\n",
        "app.py": 'import os\nimport requests\n\nrequests.get(os.environ["NEXT_URL"])\n',
    }


def speedup(what, own, released):
    detail = f"{own:.1f} s against {released:.1f} s"
    return Figure(f"{what}, speed against {RELEASE}", released / own, at_least=2, detail=detail)


def against_the_release(scratch, folders):
    codes = {"own": CHECKOUT, "released": Released(scratch).code}
    folders, more = folders[:REPOSITORIES], folders[REPOSITORIES:][:ROUNDS]

    def both(home, *targets):
        return [
            cpu_seconds(code, scratch / f"{home}-{name}", "crawl", *targets) for name, code in codes.items()
        ]

    def one_by_one(home):
        return list(map(min, zip(*(both(home, folder) for folder in more), strict=True)))

    both("warm-up", folders[0])
    own, released = both("arguments", *folders)
    yield speedup(f"{REPOSITORIES} repositories as arguments", own, released)

    config = scratch / "kgraph.toml"
    config.write_text(
        "".join(f'[[crawl.sources]]\nname = "{path.name}"\npath = "{path}"\n' for path in folders)
    )
    own = cpu_seconds(CHECKOUT, scratch / "listed", "crawl", KGRAPH_CONFIG=str(config))
    # The release treats these as it does arguments, and takes minutes.
    yield speedup("the same in kgraph.toml", own, released)

    # The cost of a command grows in a straight line, so the first and the last give the mean.
    first, last = one_by_one("empty"), one_by_one("arguments")
    yield speedup("a command for the first of them", *first)._replace(at_least=None)
    yield speedup("a command for the last", *last)._replace(at_least=None)
    yield speedup("a command for each, on average", *map(mean, zip(first, last, strict=True)))

    with GitHost(scratch / "hosted", page_size=100) as host:
        hosted = [host.add(f"shop/s{number}", repository_files(number)) for number in range(REPOSITORIES)]
        own = cpu_seconds(CHECKOUT, scratch / "organisation", "crawl", f"github+http://{host.address}/shop")
        # The release has no organisations, so it is given each repository's URL.
        urls = [f"http://{host.address}/{repository.path}.git" for repository in hosted]
        released = cpu_seconds(codes["released"], scratch / "urls", "crawl", *urls)
        yield speedup("the same as an organisation", own, released)


def beside_others(scratch, folders):
    homes = [scratch / f"beside-{count}" for count in (FEW, MANY)]
    for home, count in zip(homes, (FEW, MANY), strict=True):
        cpu_seconds(CHECKOUT, home, "crawl", *folders[:count])
        shutil.copytree(home, home.with_suffix(".saved"))

    def cost(home, added):
        shutil.rmtree(home)
        shutil.copytree(home.with_suffix(".saved"), home)
        # The copies' times and inodes differ, which one crawl takes note of.
        cpu_seconds(CHECKOUT, home, "crawl", folders[-1])
        return cpu_seconds(CHECKOUT, home, "crawl", *added)

    for what, count in (("one more source", 1), (f"{ADDED_AT_ONCE} more in one command", ADDED_AT_ONCE)):
        times = [[cost(home, folders[MANY : MANY + count]) for home in homes] for _ in range(ROUNDS)]
        few, many = map(min, zip(*times, strict=True))
        detail = f"{many:.2f} s against {few:.2f} s"
        yield Figure(
            f"{what}, beside {MANY} others against beside {FEW}", many / few, at_most=1.2, detail=detail
        )


def run():
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        without_tokens(patch)
        scratch = Path(folder)
        folders = [
            write_files(scratch / "repositories" / f"s{number}", repository_files(number))
            for number in range(MANY + ADDED_AT_ONCE + 1)
        ]
        yield from against_the_release(scratch, folders)
        yield from beside_others(scratch, folders)
