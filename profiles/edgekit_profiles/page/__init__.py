"""The HTML report: one file, with no script and no outside resource."""

import jinja2

from ..report import STAGES
from ..summary import Summary
from . import plots


def render_page(summary: Summary) -> str:
    return render_template(__name__, summary=summary, plots=plots, stages=STAGES)


def render_template(package: str, **values: object) -> str:
    """`package`'s report.html, which may include this one's base.css."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name, ".") for name in (package, __name__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(values)
