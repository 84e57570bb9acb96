"""`clinicas new-plugin`."""

import keyword
import re
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from clinicas.util.errors import ClinicasError

_TEMPLATE_DIRECTORY = Path(__file__).parent / "template"


def create_plugin(
    name: Annotated[Path, typer.Argument(help="The package's name and directory, such as clinicas-smoking.")],
) -> None:
    """Write a plugin package with one annotator, a type, a pipeline and passing tests."""
    package = name.name.lower()
    short_name = re.sub("^clinicas[-_]", "", package).replace("_", "-")
    module = package.replace("-", "_")
    if (
        not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", short_name)
        or keyword.iskeyword(module)
        or module == "clinicas"
    ):
        raise ClinicasError(f"'{name.name}' is not a valid package name. Use letters, digits and hyphens.")
    if name.exists() and (not name.is_dir() or any(name.iterdir())):
        raise ClinicasError(f"{name} already exists. Choose another name, or remove it.")
    substitutions = {
        "package": package,
        "module": module,
        "short": short_name,
        "Type": short_name.title().replace("-", ""),
    }
    for source in sorted(_TEMPLATE_DIRECTORY.rglob("*.template")):
        relative = source.relative_to(_TEMPLATE_DIRECTORY).with_suffix("").as_posix()
        target = name / relative.replace("MODULE", module).replace("SHORT", short_name)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(Template(source.read_text("utf-8")).substitute(substitutions), "utf-8")
    print(f"Wrote {name}. Next:\n  pip install -e '{name}/.[test]'\n  pytest {name}")
    print(f"  echo 'Ex-smoker, with a cough.' | clinicas run {short_name} -")
