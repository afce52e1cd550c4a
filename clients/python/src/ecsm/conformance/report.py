"""Shows cells as a matrix for people and as JUnit XML for CI."""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from ecsm.conformance.runner import Cell

LEGEND = "u unary, b batch, s stream: all answers right.  X: a mismatch.  -: not permitted."
_SHOWN_MISMATCHES = 10


def _mark(cell: Cell) -> str:
    return "X" if cell.mismatches else "-" if cell.skipped else cell.transport[0]


def matrix(cells: Sequence[Cell]) -> Iterator[list[str]]:
    """Yields a header, and a row for each curve and operation, with a column for each schedule."""
    rows: dict[tuple[str, str], list[Cell]] = {}
    for cell in cells:
        rows.setdefault((str(cell.curve), cell.operation), []).append(cell)
    # The runs of partition on more threads, such as `partition/3`, share its column.
    columns = list(dict.fromkeys(cell.schedule.partition("/")[0] for cell in cells))
    yield ["curve", "operation", "checks", *columns]
    for label, row in rows.items():
        marks: dict[str, dict[str, str]] = {column: {} for column in columns}
        for cell in row:
            by_transport = marks[cell.schedule.partition("/")[0]]
            if by_transport.get(cell.transport) != "X":
                by_transport[cell.transport] = _mark(cell)
        checks = str(sum(cell.checks for cell in row))
        yield [*label, checks, *("".join(marks[column].values()) for column in columns)]


def describe_mismatches(cells: Sequence[Cell]) -> str:
    found = [f"{cell}: {mismatch}" for cell in cells for mismatch in cell.mismatches]
    more = len(found) - _SHOWN_MISMATCHES
    return "\n".join(found[:_SHOWN_MISMATCHES] + [f"and {more} more"] * (more > 0))


def junit(cells: Sequence[Cell], seed: int) -> bytes:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="ecsm conformance",
        tests=str(len(cells)),
        failures=str(sum(bool(cell.mismatches) for cell in cells)),
        skipped=str(sum(bool(cell.skipped and not cell.mismatches) for cell in cells)),
    )
    properties = ElementTree.SubElement(suite, "properties")
    ElementTree.SubElement(properties, "property", name="seed", value=str(seed))
    for cell in cells:
        case = ElementTree.SubElement(
            suite,
            "testcase",
            classname=f"{cell.curve}.{cell.operation}",
            name=f"{cell.schedule} {cell.transport}",
            assertions=str(cell.checks),
            time=f"{cell.seconds:.3f}",
        )
        if cell.mismatches:
            message = f"{len(cell.mismatches)} of {cell.checks} answers are wrong"
            failure = ElementTree.SubElement(case, "failure", message=message)
            failure.text = describe_mismatches([cell])
        elif cell.skipped:
            ElementTree.SubElement(case, "skipped", message=cell.skipped)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))
