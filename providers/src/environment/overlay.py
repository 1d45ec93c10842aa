"""Makes a virtualenv that has the running interpreter's packages, with its editable installs pointed at a checkout.

The arguments are the place for it, that checkout, and each path by which the operator's checkout is known.
"""
import sys

# With `-c` the project's own modules come first, and one of them could be called `venv`.
sys.path[:] = [entry for entry in sys.path if entry]

import importlib.util
import os
import re
import shlex
import site
import sysconfig
import venv
from pathlib import Path
from typing import List

place, checkout, *operators = sys.argv[1:]
spellings = "|".join(re.escape(path) for path in sorted(operators, key=len, reverse=True))


def repointed(text: str) -> str:
    return re.sub(f"(?:{spellings})(?![\\w.+@~-])", lambda _: checkout, text)


def read(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="surrogateescape")


def write(file: Path, text: str) -> None:
    file.write_text(text, encoding="utf-8", errors="surrogateescape")


def borrow_packages(origins: List[Path], own: Path) -> None:
    """An origin goes on the path as a plain directory, so only what is written here of its `.pth` files counts."""
    paths: List[str] = []
    imports: List[str] = []
    for origin in origins:
        for file in sorted(origin.glob("[!.]*.pth")):
            for line in read(file).splitlines():
                if line.startswith(("import ", "import\t")):
                    imports.append(repointed(line))
                elif line.strip() and not line.startswith("#"):
                    path = os.path.normpath(origin / line.rstrip())
                    paths.append(path if path.startswith(str(origin)) else repointed(path))
        for finder in origin.glob("*editable*.py"):
            write(own / finder.name, repointed(read(finder)))
    write(own / "zz-coli.pth", "\n".join([*paths, *map(str, origins), *imports, ""]))


def borrow_programs(origin: Path, own: Path, is_virtualenv: bool) -> None:
    """A script names its interpreter, so it gets a wrapper that names the new one."""
    for program in origin.glob("*"):
        new = own / program.name
        if os.path.lexists(new) or not program.is_file() or not os.access(program, os.R_OK | os.X_OK):
            continue
        with program.open("rb") as file:
            first, second = file.readline(512), file.readline(512)
        is_script = first.startswith(b"#!") and (b"python" in first or second.startswith(b"'''exec'"))
        if is_script and (is_virtualenv or os.fsencode(os.path.dirname(sys.executable)) in first + second):
            write(new, f'#!/bin/sh\nexec {shlex.quote(str(own / "python"))} {shlex.quote(str(program))} "$@"\n')
            new.chmod(0o755)
        elif is_virtualenv:
            new.symlink_to(program)


def main() -> None:
    own = Path(place)
    own.mkdir(parents=True, exist_ok=True)
    write(own / ".gitignore", "*\n")
    lacks_pip = not importlib.util.find_spec("pip") and bool(importlib.util.find_spec("ensurepip"))
    venv.EnvBuilder(symlinks=True, with_pip=lacks_pip and sys.prefix == sys.base_prefix).create(own)
    packages = ([site.getusersitepackages()] if site.ENABLE_USER_SITE else []) + site.getsitepackages()
    borrow_packages([Path(dir) for dir in packages if os.path.isdir(dir)], next(own.glob("lib/*/site-packages")))
    borrow_programs(Path(sysconfig.get_path("scripts")), own / "bin", sys.prefix != sys.base_prefix)
    if site.ENABLE_USER_SITE:
        borrow_programs(Path(site.getuserbase(), "bin"), own / "bin", False)


main()
