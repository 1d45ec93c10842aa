"""Makes a virtualenv that has the running interpreter's packages, with the project's own code taken from a checkout.

The arguments are the place for it, a place for links outside it, that checkout, the project's directory there, and each
path by which the operator's checkout is known.
"""
import sys

# With `-c` the project's own modules come first, and one of them could be called `venv`.
sys.path[:] = [entry for entry in sys.path if entry]

import csv
import importlib.util
import json
import os
import re
import shlex
import shutil
import site
import sysconfig
import venv
from pathlib import Path
from typing import List, Optional, Set
from urllib.parse import unquote, urlparse

place, mirrors, checkout, project, *operators = map(Path, sys.argv[1:])
prefix = Path(sys.prefix).resolve()
is_virtualenv = sys.prefix != sys.base_prefix
site_dirs = ([site.getusersitepackages()] if site.ENABLE_USER_SITE else []) + site.getsitepackages()
origins = [Path(dir) for dir in site_dirs if os.path.isdir(dir)]


def read(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="surrogateescape") if file.is_file() else ""


def write(file: Path, text: str) -> None:
    file.write_text(text, encoding="utf-8", errors="surrogateescape")


def lies_in(path: Path, dir: Path) -> bool:
    return path == dir or dir in path.parents


def in_checkout(path: Path) -> Optional[Path]:
    """The checkout's own version of a path that leads to the operator's code."""
    real = path.resolve()
    if any(lies_in(real, origin.resolve()) for origin in origins):
        return None
    # One checkout may lie in another, and the innermost comes first.
    for root in sorted((root.resolve() for root in operators), reverse=True):
        # A virtualenv may lie in a checkout, or a checkout in a virtualenv.
        is_installed = lies_in(real, prefix) and not lies_in(root, prefix)
        if lies_in(real, root) and not is_installed:
            return checkout / real.relative_to(root)
    return None


def repointed(code: str) -> str:
    return re.sub(r"""(?<=['"])/[^'"\n]*""", lambda path: str(in_checkout(Path(path[0])) or path[0]), code)


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def installed_copies(origin: Path) -> Set[Path]:
    """The files of the project where it is installed as a copy, which would be imported in place of the checkout."""
    pattern = r"""(?m)^\[(?:project|tool\.poetry)\].*\n(?:(?!\[).*\n)*?name *= *["']([\w.-]+)"""
    names = [canonical(name) for name in re.findall(pattern, read(project / "pyproject.toml"))]
    files: Set[Path] = set()
    for info in origin.glob("*.dist-info"):
        source = json.loads(read(info / "direct_url.json") or "{}")
        url = urlparse(source.get("url", ""))
        is_from_checkout = url.scheme == "file" and in_checkout(Path(unquote(url.path))) is not None
        is_editable = source.get("dir_info", {}).get("editable", False)
        if not is_editable and (is_from_checkout or canonical(info.name.split("-")[0]) in names):
            files.update(origin / row[0] for row in csv.reader(read(info / "RECORD").splitlines()) if row)
            files.add(info)
    return files


def mirror(dir: Path, to: Path, hidden: Set[Path], holders: Set[Path]) -> None:
    """Links to all but what is hidden. Distributions may share a directory, so each that holds some is looked into."""
    for entry in dir.iterdir():
        if entry in hidden or entry.name == "__pycache__":
            continue
        if entry in holders:
            mirror(entry, to / entry.name, hidden, holders)
        else:
            to.mkdir(parents=True, exist_ok=True)
            (to / entry.name).symlink_to(in_checkout(entry) or entry)


def view_of(origin: Path, to: Path) -> Path:
    """A directory with the origin's packages, in which none is the operator's version of the project."""
    hidden = installed_copies(origin)
    if not hidden and not any(entry.is_symlink() and in_checkout(entry) for entry in origin.iterdir()):
        return origin
    mirror(origin, to, hidden, {parent for file in hidden for parent in file.parents})
    return to


def borrow_packages(own: Path, wheels: List[Path]) -> None:
    """An origin goes on the path as a plain directory, so only what is written here of its `.pth` files counts."""
    shutil.rmtree(mirrors, ignore_errors=True)
    views = [view_of(origin, mirrors / str(number)) for number, origin in enumerate(origins)]
    paths: List[Path] = []
    imports: List[str] = []
    for view in views:
        for file in sorted(view.glob("[!.]*.pth")):
            for line in read(file).splitlines():
                if line.startswith(("import ", "import\t")):
                    imports.append(repointed(line))
                elif line.strip() and not line.startswith("#"):
                    path = file.resolve().parent / line.rstrip()
                    paths.append(in_checkout(path) or path)
        for finder in view.glob("*editable*.py"):
            write(own / finder.name, repointed(read(finder)))
    write(own / "zz-coli.pth", "\n".join([*map(str, paths + views + wheels), *imports, ""]))


def wrap(name: str, *arguments: str) -> None:
    wrapper = place / "bin" / name
    write(wrapper, f'#!/bin/sh\nexec {shlex.join([str(place / "bin/python"), *arguments])} "$@"\n')
    wrapper.chmod(0o755)


def borrow_programs(origin: Path, takes_all: bool) -> None:
    """A script names its interpreter, so it gets a wrapper that names the new one."""
    for program in origin.glob("*"):
        new = place / "bin" / program.name
        own = in_checkout(program)
        program = own if own and own.exists() else program
        if os.path.lexists(new) or not program.is_file() or not os.access(program, os.R_OK | os.X_OK):
            continue
        with program.open("rb") as file:
            first, second = file.readline(512), file.readline(512)
        is_script = first.startswith(b"#!") and (b"python" in first or second.startswith(b"'''exec'"))
        if is_script and (takes_all or os.fsencode(os.path.dirname(sys.executable)) in first + second):
            wrap(new.name, str(program))
        elif takes_all:
            new.symlink_to(program)


def pip_wheels() -> List[Path]:
    """Where there is no pip, as in a virtualenv of uv's, the wheel that Python comes with can be run as it is."""
    if importlib.util.find_spec("pip"):
        return []
    bundled = Path(sysconfig.get_path("stdlib"), "ensurepip/_bundled")
    return sorted(Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled).glob("pip-*.whl"))[-1:]


def main() -> None:
    place.mkdir(parents=True, exist_ok=True)
    write(place / ".gitignore", "*\n")
    venv.EnvBuilder(symlinks=True).create(place)
    wheels = pip_wheels()
    borrow_packages(next(place.glob("lib/*/site-packages")), wheels)
    for name in ["pip", "pip3"] if wheels else []:
        wrap(name, "-m", "pip")
    borrow_programs(Path(sysconfig.get_path("scripts")), is_virtualenv)
    if site.ENABLE_USER_SITE:
        borrow_programs(Path(site.getuserbase(), "bin"), False)


main()
