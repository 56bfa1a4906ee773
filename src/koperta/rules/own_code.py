"""The files in a project that decide what runs as `koperta`, as in a virtual environment there.

Whoever can change one of them can make the hooks say yes.
"""

import os
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_PARTS_OF_ENVIRONMENT = ("pyvenv.cfg", "bin", "lib", "lib64", "Scripts", "Lib")
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
_RUN_AT_START = ("sitecustomize", "usercustomize")


class OwnCode:
    """Every path that it takes or gives is a real one, with no link in it."""

    def __init__(self, project: Path) -> None:
        self._project = project
        environments = {sys.prefix, sys.base_prefix}
        places = [Path(top, part) for top in environments for part in _PARTS_OF_ENVIRONMENT]
        self.places = self._in_project([_PACKAGE, *places])
        """The folders and files that are wholly koperta's."""
        self._program_folders = self._in_project(list(map(Path, os.get_exec_path())))
        self._module_folders = self._in_project(list(map(Path, sys.path)))

    def holds(self, path: Path) -> bool:
        """Whether the path is a part of koperta, or would be found in place of one."""
        if any(path.is_relative_to(place) for place in self.places):
            return True
        if path.parent in self._program_folders and path.stem.lower() == "koperta":
            return True
        inside = (path.relative_to(f) for f in self._module_folders if f in path.parents)
        return any(map(_is_imported, inside))

    def _in_project(self, paths: list[Path]) -> list[Path]:
        real = (Path(os.path.realpath(path)) for path in paths)
        return [path for path in real if path.is_relative_to(self._project)]


def _is_imported(path: Path) -> bool:
    """Whether a file is, or is in, a module with a name that a hook imports."""
    if len(path.parts) == 1 and path.suffix not in (".py", ".pyc", ".pyd", ".so"):
        return False
    module = path.parts[0].partition(".")[0]
    return module in sys.stdlib_module_names or module in _RUN_AT_START or _is_installed(module)


def _is_installed(module: str) -> bool:
    """The libraries lie beside koperta, unless its install is an editable one."""
    sites = [Path(folder) for folder in sys.path if Path(folder).name in _LIBRARY_FOLDERS]
    forms = [folder / module / "__init__.py" for folder in (_PACKAGE.parent, *sites)]
    forms += [folder / f"{module}.py" for folder in sites]
    return module.isidentifier() and any(map(os.path.exists, forms))
