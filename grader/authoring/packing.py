"""Fills in this package's templates, and makes zips that are the same for the same files."""

import io
import zipfile
from collections.abc import Mapping
from typing import Any

import jinja2


def filled_in(template: str, **values: Any) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader("grader.authoring.publish"), jinja2.PackageLoader("grader.report")]
        ),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template(f"{template}.j2").render(values).encode()


def zipped(files: Mapping[str, bytes]) -> bytes:
    """A file that starts with `#!` is executable."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in sorted(files.items()):
            member = zipfile.ZipInfo(name)
            member.create_system = 3  # Unix, whose permissions these are.
            member.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return content.getvalue()
