"""`agentlab progress` and `agentlab update`."""

import argparse
import glob
import os
import sys
import unicodedata
from collections import Counter
from pathlib import Path

from agentlab import language
from agentlab.cancel import setting
from agentlab.course import folders
from agentlab.course.classroom import progress
from agentlab.course.classroom.lessons import Lesson, lessons_in
from agentlab.course.classroom.update import update as update_folder
from agentlab.course.errors import CourseError
from agentlab.language import tr
from agentlab.text import count, visible


def show_progress(args: argparse.Namespace) -> int:
    learners = {name: course_in(place) for name, place in learners_in(args.folders or [folders.usual()]).items()}
    if len(learners) > 1:
        _show_class(learners, lessons_in(*learners.values()))
        return 0
    folder = _course(*learners.values())
    with setting(language.chosen, language.of(folder)):
        _show_learner(progress.load(folder), lessons_in(folder))
    return 0


def _show_learner(got: progress.Progress, course: list[Lesson]) -> None:
    rows = [[each.title, each.gives, each.minutes and tr("{number} min", number=each.minutes)] for each in course]
    for line, lesson in zip(aligned(rows), course, strict=True):
        print(f"{line}\n     {'  '.join(got.marks(lesson))}")
    last = tr("You were last in {lesson}.", lesson=visible(got.lesson)) if got.lesson else ""
    print(f"\n{progress.total(got, course)} {last}".rstrip())


def _show_class(learners: dict[str, Path], course: list[Lesson]) -> None:
    heads = [lesson.file[:2] if lesson.is_built_in else Path(lesson.file).stem for lesson in course]
    rows, stuck = [["", *heads, "passed", "last in"]], Counter[str]()
    for name, folder in learners.items():
        try:
            got = progress.load(_course(folder))
        except (CourseError, OSError) as error:
            rows.append([name, *("?" for _ in course), "?", str(error)])
            continue
        stuck.update(exercise for exercise, state in got.exercises.items() if state == "tried")
        passed = [got.passed(lesson) for lesson in course]
        rows.append([name, *(str(number or ".") for number in passed), str(sum(passed)), got.lesson])
    totals = [len(lesson.exercises) for lesson in course]
    print(*aligned([*rows, ["out of", *map(str, totals), str(sum(totals)), ""]]), sep="\n")
    worst = ", ".join(f"{name} ({count(number, 'learner')})" for name, number in stuck.most_common(5))
    print(visible(f"\nTried and not yet passed: {worst or 'none'}"))


def update(args: argparse.Namespace) -> int:
    folder = _course((args.folder or folders.usual()).expanduser().resolve())
    if folders.is_original(folder):
        raise CourseError(f"{folder} holds the course's own files. Name a copy of them.")
    changes = 0
    with setting(language.chosen, args.lang or language.of(folder)):
        for line in update_folder(folder, args.material, args.lang):
            print(visible(line))
            changes += 1
        reload = tr("If JupyterLab is open, reload its page before you go on.")
        print(reload if changes else tr("{folder} is up to date.", folder=folder))
    return 0


def learners_in(given: list[Path], endings: tuple[str, ...] = ()) -> dict[str, Path]:
    """Folders, and files with these endings: by name or, where two share one, by enough of the path to differ."""
    paths = [os.path.abspath(place.expanduser()) for place in given]
    # PowerShell passes class/* on as it is.
    expanded = ([path] if os.path.exists(path) else sorted(glob.glob(path)) or [path] for path in paths)
    places = list(dict.fromkeys(Path(path) for each in expanded for path in each))
    if missing := [place for place in places if not place.exists()]:
        raise CourseError(f"There is no folder {missing[0]}.")
    others = [place for place in places if not place.is_dir() and place.suffix.lower() not in endings]
    if not (places := [place for place in places if place not in others]):
        raise CourseError("Name each learner's folder, not a file.")
    for place in others:  # `class/*` also matches last week's marks
        print(visible(f"Left out: {place.name} is not {' or '.join(['a folder', *endings])}."), file=sys.stderr)
    names, times = {}, Counter(place.name for place in places)
    for place in places:
        alike = [other for other in places if other.name == place.name]
        name = place.name if times[place.name] == 1 else place.relative_to(os.path.commonpath(alike)).as_posix()
        names[name] = place
    return names


def course_in(place: Path) -> Path:
    """A learner may hand in a folder that holds their course folder."""
    found = (file.parent for below in ("", "*/", "*/*/") for file in sorted(place.glob(below + folders.LESSONS)))
    return next(found, place)


def _course(folder: Path) -> Path:
    if not folders.is_a_course(folder):
        raise CourseError(f"There are no lessons in {folder}.")
    return folder


def aligned(rows: list[list[str]]) -> list[str]:
    def width(text: str) -> int:
        return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)

    rows = [[visible(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    padded = ([cell + " " * (most - width(cell)) for cell, most in zip(row, widths, strict=True)] for row in rows)
    return ["  ".join(row).rstrip() for row in padded]
