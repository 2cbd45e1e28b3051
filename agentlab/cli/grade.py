"""`agentlab grade`."""

import argparse
import csv
import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tqdm import tqdm

from agentlab.cli.classroom import aligned, course_in, learners_in
from agentlab.course import exercises
from agentlab.course.classroom import handed_in
from agentlab.course.classroom.copies import course_files
from agentlab.course.classroom.grade import grade as grade_one
from agentlab.course.classroom.lessons import Lesson, lessons_handed_out, lessons_in
from agentlab.course.classroom.running import clean_environment
from agentlab.course.errors import CourseError
from agentlab.files import replace_file
from agentlab.text import shorten, visible


def grade(args: argparse.Namespace) -> int:
    learners, material = learners_in(args.folders, handed_in.ENDINGS), args.material and args.material.resolve()
    if not 0 < args.timeout <= 3600 or args.jobs < 1:
        raise CourseError("--timeout must be more than 0 and at most 3600 seconds, and --jobs 1 or more.")
    if args.csv and (args.csv.is_dir() or not args.csv.resolve().parent.is_dir()):
        raise CourseError(f"{args.csv} cannot be written. Name a file in a folder that exists.")
    if args.csv and not os.access(args.csv.resolve().parent, os.W_OK):
        raise CourseError(f"This account has no permission to write in {args.csv.resolve().parent}. Change --csv.")
    course = _gradable(material, list(map(course_in, learners.values())))
    print("This runs the learners' code with your rights. It is no sandbox.", file=sys.stderr)
    pool = ThreadPoolExecutor(args.jobs)
    try:
        with clean_environment():
            graded = pool.map(lambda place: grade_one(place, course, material, args.timeout), learners.values())
            reports = dict(zip(learners, tqdm(graded, total=len(learners), unit="learner"), strict=True))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    marks = {name: report.marks for name, report in reports.items()}
    scores = [[name, f"{sum(m.result == 'passed' for m in own.values())} of {len(own)}"] for name, own in marks.items()]
    print(*aligned(scores), sep="\n")
    for name, report in reports.items():
        for note in report.notes:
            print(visible(f"{name}: {note}"))
    if args.csv:
        rows = [[name, exercise, m.result, m.note] for name, own in marks.items() for exercise, m in own.items()]
        _write_csv(args.csv, [["learner", "exercise", "result", "note"], *rows])
        print(f"Each exercise's result is in {args.csv}.")
    return 0


def _gradable(material: Path | None, places: list[Path]) -> list[Lesson]:
    course = lessons_handed_out(course_files(material).values())
    if material:
        exercises.load_from(material)
    names = [name for lesson in course for name in lesson.exercises]
    if unknown := [name for name in names if name not in exercises.EXERCISES]:
        raise CourseError(f"The exercise {unknown[0]} has no checker in {material}/{exercises.OWN_FILE}.")
    if others := [each.file for each in lessons_in(*places) if each.exercises.keys() - set(names)]:
        print(visible(f"Not marked: {', '.join(others)}. For lessons of your own, add --material."), file=sys.stderr)
    return course


def _write_csv(file: Path, rows: list[list[str]]) -> None:
    """With a byte-order mark, without which Excel garbles Chinese. An apostrophe keeps a cell from being a formula."""
    text = io.StringIO()
    for row in rows:
        cells = [visible(shorten(" ".join(cell.split()), 500)) for cell in row]
        csv.writer(text).writerow(f"'{cell}" if cell[:1] in tuple("=+-@＝＋－＠") else cell for cell in cells)
    replace_file(file, text.getvalue().encode("utf-8-sig"))
