"""What `verify` reports."""

from dataclasses import asdict, dataclass, field
from typing import Any

from pagemill.terminal import counted, printable

KEPT = 1000  # of each kind; the rest are only counted
SHOWN = 20


@dataclass
class Findings:
    lake: str
    files: int = 0
    documents: int = 0
    pages: int = 0
    sources: int = 0  # documents compared with their source
    hashed: int = 0  # among them
    # Harmless, and only counted.
    orphaned_files: int = 0
    unshown_pages: int = 0
    missing_documents: int = 0
    failed_documents: int = 0
    # What is off.
    problem_counts: dict[str, int] = field(default_factory=dict)
    problems: list[dict[str, str]] = field(default_factory=list)

    def add(self, kind: str, place: str, problem: str) -> None:
        self.problem_counts[kind] = self.problem_counts.get(kind, 0) + 1
        if self.problem_counts[kind] <= KEPT:
            self.problems.append({"kind": kind, "place": place, "problem": problem})

    @property
    def ok(self) -> bool:
        return not self.problem_counts

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}

    def __str__(self) -> str:
        checked = [(self.files, "Parquet file"), (self.documents, "document"), (self.pages, "page")]
        lines = [
            f"Checked {', '.join(counted(*item) for item in checked)} and {counted(self.sources, 'source')}"
            + (f" ({self.hashed:,} by checksum)" if self.hashed else "")
        ]
        notes = [
            (self.failed_documents, "document", "with a recorded failure"),
            (self.missing_documents, "document", "recorded as missing from the sources"),
            (self.unshown_pages, "page", "of unfinished or replaced documents (harmless)"),
            (self.orphaned_files, "orphaned file", "that no commit names (harmless)"),
        ]
        lines += [f"  {counted(count, noun)} {what}" for count, noun, what in notes if count]
        for kind, count in self.problem_counts.items():
            problems = [problem for problem in self.problems if problem["kind"] == kind][:SHOWN]
            lines += [printable(f"{problem['place']}: {problem['problem']}") for problem in problems]
            if count > SHOWN:
                lines.append(f"... and {count - SHOWN:,} more of this kind; --json names up to {KEPT:,}")
        total = sum(self.problem_counts.values())
        return "\n".join([*lines, f"{counted(total, 'problem')} found." if total else "All is in order."])
