"""The JDK, and the jars in the user's cache folder: those of a pinned pom, and kgraph's own."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from platformdirs import user_cache_path

from kgraph_platform.errors import KgraphError

_OLDEST_JAVA = 17
_INSTALL_JDK = "Install one (on Debian: apt install openjdk-17-jdk-headless), or point JAVA_HOME at it."
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_FETCHED_JAR = re.compile(r"Downloaded from .*/([^/\s]+\.jar)\b")


def find_java() -> Path:
    """Find the `java` of JAVA_HOME, or else of the PATH. `javac` is beside it."""
    home = os.environ.get("JAVA_HOME")
    found = shutil.which("java", path=Path(home, "bin") if home else None)
    if found is None:
        place = f"in JAVA_HOME ({home})" if home else "on the PATH"
        raise KgraphError(f"This needs a JDK {_OLDEST_JAVA}, and there is no java {place}. {_INSTALL_JDK}")
    return _checked(Path(found))


@cache
def _checked(launcher: Path) -> Path:
    # The launcher may be a link or a version manager's script, so ask the JVM for its home.
    answer = subprocess.run(
        [launcher, "-XshowSettings:properties", "-version"], capture_output=True, text=True
    )
    properties = dict(re.findall(r"^\s+(\S+) = (.*)$", answer.stderr, re.MULTILINE))
    version = properties.get("java.specification.version")
    if version is None:
        raise KgraphError(f"This needs a JDK {_OLDEST_JAVA}, and {launcher} does not run. {_INSTALL_JDK}")
    if float(version) < _OLDEST_JAVA:
        raise KgraphError(
            f"This needs a JDK {_OLDEST_JAVA}, and {launcher} is Java {version}. {_INSTALL_JDK}"
        )
    programs = Path(properties["java.home"], "bin")
    if not (programs / "javac").exists():
        raise KgraphError(f"This needs a JDK {_OLDEST_JAVA}, and {launcher} is only a JRE. {_INSTALL_JDK}")
    return programs / "java"


def _cached(name: str, lock: str, build: Callable[[Path], Path]) -> Path:
    """Return the cached entry.

    `build` makes it in a scratch folder, so the cache never holds a partial one.
    """
    folder = user_cache_path("kgraph") / "jars"
    target = folder / name
    if not target.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / lock), TemporaryDirectory(dir=folder) as scratch:
            if not target.exists():
                build(Path(scratch)).rename(target)
    return target


def resolve_jars(pom: Path) -> Path:
    """Return the folder of the pom's run-time jars. Maven runs only the first time for each pom."""
    text = pom.read_bytes()
    named = re.search(rb"<artifactId>([\w.-]+)<", text)
    name = named[1].decode() if named else pom.stem

    def fetch(scratch: Path) -> Path:
        (scratch / "pom.xml").write_bytes(text)
        _run_maven(name, scratch)
        return scratch / "jars"

    # Concurrent Mavens can damage their shared repository, so all poms take the same lock.
    return _cached(f"{name}-{sha256(text).hexdigest()[:12]}", "maven.lock", fetch)


def _run_maven(name: str, project: Path) -> None:
    maven = shutil.which("mvn")
    if maven is None:
        raise KgraphError(
            f"Maven fetches the jars of {name}, and there is no mvn on the PATH. "
            "Install it (on Debian: apt install maven)."
        )
    environment = os.environ | {"JAVA_HOME": str(find_java().parents[1])}
    print(f"Fetching the jars of {name} with Maven. This happens once.", file=sys.stderr, flush=True)
    command = [maven, "--batch-mode", _COPY_JARS, "-DincludeScope=runtime", "-DoutputDirectory=jars"]
    lines = []
    with subprocess.Popen(
        command, cwd=project, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        for line in process.stdout or ():
            lines.append(line.rstrip())
            if fetched := _FETCHED_JAR.search(line):
                print(f"  {fetched[1]}", file=sys.stderr, flush=True)
    if process.returncode:
        faults = [line for line in lines if "[ERROR]" in line][:3] or lines[-10:]
        advice = "Behind a proxy or mirror, name it in ~/.m2/settings.xml."
        raise KgraphError("\n".join([f"Maven could not fetch the jars of {name}:", *faults, advice]))


def compile_jar(name: str, folder: Path, class_path: str) -> Path:
    """Return a jar of the Java files under `folder`. They are compiled only when they have changed."""
    sources = sorted(folder.rglob("*.java"))
    digest = sha256(b"".join([os.fsencode(class_path), *(source.read_bytes() for source in sources)]))

    def build(scratch: Path) -> Path:
        classes = scratch / "classes"
        _run_javac(name, sources, class_path, classes)
        return Path(shutil.make_archive(str(classes), "zip", classes))

    return _cached(f"kgraph-{name}-{digest.hexdigest()[:12]}.jar", "javac.lock", build)


def _run_javac(name: str, sources: list[Path], class_path: str, classes: Path) -> None:
    javac = find_java().with_name("javac")
    compiler = subprocess.run(
        [javac, "--release", str(_OLDEST_JAVA), "-proc:none", "-cp", class_path, "-d", classes, *sources],
        capture_output=True,
        text=True,
    )
    if compiler.returncode:
        raise KgraphError(f"{javac} could not compile kgraph's classes for {name}:\n{compiler.stderr}")
