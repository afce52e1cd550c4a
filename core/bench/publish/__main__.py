import argparse
import json
from pathlib import Path

from .page import plot_name, section, with_section
from .plot import write_plot
from .results import Results


def main() -> None:
    parser = argparse.ArgumentParser(description="Rewrites one back end's section of a page.")
    parser.add_argument("results", type=Path, help="what `ecsm-bench --json` wrote")
    parser.add_argument("page", type=Path, help="the Markdown page; the plot goes beside it")
    arguments = parser.parse_args()
    page: Path = arguments.page
    try:
        results = Results(json.loads(arguments.results.read_bytes()))
        text = with_section(page.read_text("utf-8"), results.backend, section(results))
        write_plot(results, page.with_name(plot_name(results)))
        page.write_text(text, "utf-8")
    except (OSError, ValueError) as error:
        parser.error(str(error))


main()
