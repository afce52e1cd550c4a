import argparse
from pathlib import Path

from .figures import FIGURES, save
from .output import Output


def main() -> None:
    parser = argparse.ArgumentParser(description="Draws the plots of docs/studies.md.")
    parser.add_argument("runs", type=Path, nargs="+", help="what `ecsm-bench studies` printed")
    parser.add_argument("folder", type=Path, help="where the plots go")
    arguments = parser.parse_args()
    try:
        output = Output([run.read_text("utf-8") for run in arguments.runs])
        figures = {name: draw(output) for name, draw in FIGURES.items()}
        for name, figure in figures.items():
            save(figure, arguments.folder / f"{name}.svg")
    except (OSError, ValueError) as error:
        parser.error(str(error))


main()
