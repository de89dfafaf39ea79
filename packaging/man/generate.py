#!/usr/bin/python3
# SPDX-License-Identifier: Apache-2.0
"""Usage: packaging/man/generate.py DIRECTORY VERSION FILE...

Writes a manual page for each FILE: from its --help if it is a program, and from its comments if
it is a configuration file. So a page cannot say other than what it describes.
"""

import itertools
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Iterator

USER_COMMANDS = {"ualctl", "ualperf"}


def section_of(source: Path) -> int:
    return 5 if source.suffix == ".yaml" else 1 if source.name in USER_COMMANDS else 8


def escape(text: str) -> str:
    for plain, roff in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"), ("~", r"\(ti"):
        text = text.replace(plain, roff)
    return r"\&" + text if text.startswith(".") else text


def verbatim(lines: list[str]) -> list[str]:
    return [".EX", *map(escape, lines), ".EE"]


def run(program: Path, *words: str) -> str:
    return subprocess.run([program, *words], check=True, stdout=subprocess.PIPE, text=True).stdout


class Help:
    """One --help text: a summary, a usage line, and paragraphs, of which some have a title."""

    def __init__(self, text: str):
        summary, usage, rest = re.split(r"^Usage: (.*)\n", text, maxsplit=1, flags=re.M)
        self.summary = " ".join(summary.split())
        self.usage = usage
        self.paragraphs: list[tuple[str, list[str]]] = []
        for paragraph in filter(str.strip, re.split(r"\n\s*\n", rest)):
            lines = paragraph.strip("\n").split("\n")
            titled = re.fullmatch(r"[\w ]+:", lines[0])
            self.paragraphs.append((lines[0][:-1], lines[1:]) if titled else ("", lines))
        gaps = Counter(gap.end() for line in rest.split("\n") for gap in re.finditer(" {3,}", line))
        self.column = gaps.most_common(1)[0][0] if gaps else 0

    def entries(self, lines: list[str]) -> list[tuple[str, list[str]]]:
        """Names and their descriptions. A name that reaches the column has its own line."""
        entries: list[tuple[str, list[str]]] = []
        indent = " " * self.column
        for line, following in itertools.zip_longest(lines, lines[1:], fillvalue=""):
            name, description = line[: self.column], line[self.column :]
            if name == indent:
                entries[-1][1].append(description.strip())
            elif name.endswith("  ") or (name.endswith(" ") and not following.startswith(indent)):
                entries.append((name.strip(), [description.strip()]))
            else:
                entries.append((line.strip(), []))
        return entries

    def subcommands(self) -> list[str]:
        lines = dict(self.paragraphs).get("Subcommands", [])
        return [name for name, _ in self.entries(lines)]

    def render(self, title: str, lines: list[str]) -> Iterator[str]:
        if not title:
            yield from (".PP", *(escape(line.strip()) for line in lines))
        elif title.startswith("Example"):
            yield from (".PP", *verbatim([line.removeprefix("  ") for line in lines]))
        else:
            for name, description in self.entries(lines):
                yield from (".TP", rf"\fB{escape(name)}\fR", *map(escape, filter(None, description)))


def commands_of(program: Path, top: Help) -> dict[str, Help]:
    if program.name == "ualctl":
        commands = json.loads(run(program, "__help"))[1:]
        return {command["command"]: Help(command["text"]) for command in commands}
    return {word: Help(run(program, word, "--help")) for word in top.subcommands()}


def program_page(program: Path) -> Iterator[str]:
    top = Help(run(program, "--help"))
    purpose = re.split(r"[.:]", top.summary)[0]
    yield from (".SH NAME", rf"{escape(program.name)} \- {escape(purpose[0].lower() + purpose[1:])}")
    yield from (".SH SYNOPSIS", escape(top.usage), ".SH DESCRIPTION", escape(top.summary))
    for title, lines in sorted(top.paragraphs, key=lambda paragraph: paragraph[0] != ""):
        if title:
            yield f".SH {title.upper()}"
        yield from top.render(title, lines)

    commands = commands_of(program, top)
    if commands:
        yield ".SH COMMANDS IN DETAIL"
    common = set(itertools.chain.from_iterable(lines for _, lines in top.paragraphs))
    for command in commands.values():
        yield from (f".SS {escape(command.usage)}", escape(command.summary))
        for title, lines in command.paragraphs:
            own = [line for line in lines if not re.match(r"\s+-h,", line)]
            if own and (title or not common.issuperset(own)):
                yield from command.render(title, own)


def configuration_page(file: Path) -> Iterator[str]:
    """A comment has one space after its "#". A setting that is commented out has none, or more."""
    yield from (".SH NAME", rf"{file.name} \- configuration of {file.stem}")
    yield from (".SH SYNOPSIS", f"/etc/ualink/{file.name}", ".SH DESCRIPTION")
    yield "The file is YAML. Each key is shown as it is installed; one after # is not in force."
    for paragraph in re.sub(r"# SPDX-.*\n", "", file.read_text()).strip().split("\n\n"):
        lines = paragraph.split("\n")
        comment = [line for line in lines if re.match(r"# \S", line)]
        settings = [line for line in lines if line not in comment]
        keys = re.findall(r"^#?(\w+):", paragraph, flags=re.M)
        yield f".SS {', '.join(keys)}" if keys else ".PP"
        yield from (escape(line[2:]) for line in comment)
        if settings:
            yield from (".IP", *verbatim(settings))


def main(directory: str, version: str, *files: str) -> None:
    sources = sorted(map(Path, files), key=lambda source: (section_of(source), source.name))
    date = time.strftime("%F", time.gmtime(int(os.getenv("SOURCE_DATE_EPOCH", time.time()))))
    for source in sources:
        section = section_of(source)
        others = [rf"\fB{escape(s.name)}\fR({section_of(s)})" for s in sources if s != source]
        lines = [
            f'.TH {source.name.upper()} {section} {date} "ualink {version}" "UALink stack"',
            *(configuration_page(source) if section == 5 else program_page(source)),
            ".SH SEE ALSO",
            ", ".join(others),
            ".PP",
            "The manual is in share/doc/ualink/Documentation, under the installation's prefix.",
        ]
        page = Path(directory, f"man{section}", f"{source.name}.{section}")
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
