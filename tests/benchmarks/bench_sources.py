"""Crawls of many small repositories, against the release, in CPU time with that of child processes."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.bench_crawl import service_files
from tests.benchmarks.measure import Figure
from tests.benchmarks.released import CHECKOUT, RELEASE, Released, cpu_seconds
from tests.support.crawling import write_files
from tests.support.git_hosts import GitHost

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


def speedup(way, own, released):
    detail = f"{own:.1f} s against {released:.1f} s"
    return Figure(
        f"{REPOSITORIES} repositories {way}, against {RELEASE}", released / own, at_least=2, detail=detail
    )


def against_the_release(scratch, folders):
    codes = {"own": CHECKOUT, "released": Released(scratch).code}

    def both(home, *arguments, **variables):
        return [
            cpu_seconds(code, scratch / f"{home}-{name}", "crawl", *arguments, **variables)
            for name, code in codes.items()
        ]

    both("warm-up", folders[0])
    yield speedup("as arguments", *both("arguments", *folders))

    config = scratch / "kgraph.toml"
    config.write_text(
        "".join(f'[[crawl.sources]]\nname = "{path.name}"\npath = "{path}"\n' for path in folders)
    )
    yield speedup("in kgraph.toml", *both("listed", KGRAPH_CONFIG=str(config)))

    own, released = zip(*(both("apart", folder) for folder in folders), strict=True)
    yield speedup("with a command for each", sum(own), sum(released))

    with GitHost(scratch / "hosted", page_size=100) as host:
        hosted = [host.add(f"shop/s{number}", repository_files(number)) for number in range(len(folders))]
        own = cpu_seconds(CHECKOUT, scratch / "organisation", "crawl", f"github+http://{host.address}/shop")
        # The release has no organisations, so it is given each repository's URL.
        urls = [f"http://{host.address}/{repository.path}.git" for repository in hosted]
        yield speedup(
            "of an organisation", own, cpu_seconds(codes["released"], scratch / "urls", "crawl", *urls)
        )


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
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        folders = [
            write_files(scratch / "repositories" / f"s{number}", repository_files(number))
            for number in range(MANY + ADDED_AT_ONCE + 1)
        ]
        yield from against_the_release(scratch, folders[:REPOSITORIES])
        yield from beside_others(scratch, folders)
